"""areas.csv and objects.csv after interrupted, repeated and concurrent runs of `predict`."""

import csv
import signal
import subprocess

import numpy as np
import pytest
import tifffile
from helpers import BY_COLOUR, COLOURS, PROGRAM, error_of, run, save

TABLES = ["areas.csv", "objects.csv"]


def save_dots(path, dot_count):
    """Saves an image with `dot_count` red objects of one pixel."""
    labels = np.zeros((64, 64), np.uint8)
    labels[::2, ::2].flat[:dot_count] = 1
    return save(path, COLOURS[labels])


def get_arguments(output_directory, *arguments):
    return [
        "predict",
        BY_COLOUR,
        *arguments,
        "--out",
        output_directory,
        "--measure",
        "--only",
        "red",
    ]


def read_rows(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def count_dots(output_directory):
    """(image, object count) in row order, after checking that both tables agree."""
    areas, objects = (read_rows(output_directory / name) for name in TABLES)
    counts = [(row["image"], int(row["objects"])) for row in areas if row["class"] == "red"]
    assert [row["image"] for row in objects] == [name for name, n in counts for _ in range(n)]
    return counts


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_rerun_after_a_signal_equals_an_uninterrupted_run(tmp_path, signal_number):
    for index in range(300):
        save_dots(tmp_path / f"in/{index:03}.png", index % 7)
    run(*get_arguments("expected", "in", "--overlay"))
    arguments = get_arguments("out", "in", "--overlay")
    with subprocess.Popen([PROGRAM, *map(str, arguments)]) as process:
        while not (tmp_path / "out/002.png").exists():
            assert process.poll() is None
        process.send_signal(signal_number)
    if (tmp_path / "out/areas.csv").exists():
        pytest.skip("the run finished before the signal arrived")
    run(*arguments)
    assert read_files(tmp_path / "out") == read_files(tmp_path / "expected")


@pytest.mark.parametrize("options", [[], ["--values", "colours"], ["--geojson", "--probabilities"]])
@pytest.mark.parametrize("missing", [["areas.csv"], [*TABLES, "b.png"]])
def test_rerun_completes_a_partial_output_directory(tmp_path, options, missing):
    for name, dot_count in {"a": 2, "b": 3}.items():
        save_dots(tmp_path / f"in/{name}.png", dot_count)
    run(*get_arguments("out", "in", *options))
    expected = read_files(tmp_path / "out")
    for name in missing:
        (tmp_path / "out" / name).unlink()
    run(*get_arguments("out", "in", *options))
    assert read_files(tmp_path / "out") == expected


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
@pytest.mark.parametrize("inputs", ["in", "in/c.png"])
def test_later_run_adds_its_images(tmp_path, inputs, options):
    name = 'in/a,"1"\n.png'
    save_dots(tmp_path / name, 2)
    save_dots(tmp_path / "in/b.png", 0)
    run(*get_arguments("out", "in"))
    save_dots(tmp_path / "in/c.png", 4)
    run(*get_arguments("out", inputs, *options))
    assert count_dots(tmp_path / "out") == [(name, 2), ("in/b.png", 0), ("in/c.png", 4)]


def test_image_is_listed_once_however_its_path_is_spelled(tmp_path):
    pages = [COLOURS[np.eye(8, dtype=np.uint8)], COLOURS[np.zeros((8, 8), np.uint8)]]
    save_dots(tmp_path / "in/sub/a.png", 2)
    tifffile.imwrite(tmp_path / "in/sub/s.tif", np.stack(pages), photometric="rgb")
    run(*get_arguments("out", "in"))
    save_dots(tmp_path / "in/sub/z.png", 1)
    run(*get_arguments("out", tmp_path / "in"))
    expected = {"a.png": 2, "s.tif page 1": 8, "s.tif page 2": 0, "z.png": 1}
    assert count_dots(tmp_path / "out") == [
        (f"{tmp_path}/in/sub/{k}", n) for k, n in expected.items()
    ]


def test_overwrite_drops_the_rows_of_replaced_and_deleted_masks(tmp_path):
    for name, dot_count in {"in/a": 1, "in/b": 2, "in/c": 3, "other/a": 4}.items():
        save_dots(tmp_path / f"{name}.png", dot_count)
    run(*get_arguments("out", "in"))
    (tmp_path / "out/b.png").unlink()
    run(*get_arguments("out", "other", "--overwrite"))
    assert count_dots(tmp_path / "out") == [("in/c.png", 3), ("other/a.png", 4)]


def test_differing_mask_and_its_rows_are_kept(tmp_path):
    save_dots(tmp_path / "in/a.png", 1)
    run(*get_arguments("out", "in"))
    mask = (tmp_path / "out/a.png").read_bytes()
    save_dots(tmp_path / "in/a.png", 5)
    save_dots(tmp_path / "in/b.png", 2)
    assert "out/a.png: already exists, and differs" in error_of(*get_arguments("out", "in"))
    assert (tmp_path / "out/a.png").read_bytes() == mask
    assert count_dots(tmp_path / "out") == [("in/a.png", 1), ("in/b.png", 2)]


def test_unrelated_file_is_not_taken_for_a_table(tmp_path):
    save_dots(tmp_path / "in/a.png", 1)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/objects.csv").write_text("my,own\n1,2\n")
    assert "objects.csv: already exists" in error_of(*get_arguments("out", "in"))
    assert read_files(tmp_path / "out") == {"objects.csv": b"my,own\n1,2\n"}


def test_concurrent_runs_share_the_tables(tmp_path):
    expected = [(f"in/{index}.png", index) for index in range(6)]
    for name, dot_count in expected:
        save_dots(tmp_path / name, dot_count)
    processes = [
        subprocess.Popen([PROGRAM, *map(str, get_arguments("out", name))]) for name, _ in expected
    ]
    assert [process.wait() for process in processes] == [0] * 6
    assert sorted(count_dots(tmp_path / "out")) == expected
