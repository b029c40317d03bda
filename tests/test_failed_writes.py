"""The commands under a file size limit, and with closed standard descriptors."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
from helpers import BY_COLOUR, COLOURS, PROGRAM, QUICK, make_pairs, run, save

# Under a lower limit, LLVM's OpenMP leaves files in /dev/shm that crash later processes.
MIN_LIMIT_BYTES = 1024
ALL_OUTPUTS = ["--overlay", "--cutout", "--confidence", "--probabilities", "--geojson", "--labelme"]
ALL_OUTPUTS += ["--measure", "--only", "red,green"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_pairs(tmp_path / "data")
    (tmp_path / "data/dataset.yaml").write_text("classes: [grey, red, green]\n")
    noise = COLOURS[np.random.default_rng(0).integers(0, 3, (96, 96))]
    for name in "abc":
        save(tmp_path / f"photos/{name}.png", noise)
    placement = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 4e5, 0, -1, 5e6)}
    with rasterio.open("map.tif", "w", "GTiff", 96, 96, 3, dtype="uint8", **placement) as raster:
        raster.write(noise.transpose(2, 0, 1))


def run_with_size_limit(arguments, max_bytes):
    return subprocess.run(
        [PROGRAM, *map(str, arguments)],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes)),
    )


def read_files(directory):
    return {file: file.read_bytes() for file in directory.rglob("*") if file.is_file()}


def assert_names_only_outputs(done):
    errors = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert done.returncode == 1 and errors, done.stderr
    for error in errors:
        assert error.startswith("error: out/") and "cannot be written" in error


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict", BY_COLOUR, "photos", "--out", "out", *ALL_OUTPUTS],
        ["predict", BY_COLOUR, "photos", "--out", "out", "--measure"],
        ["predict", BY_COLOUR, "map.tif", "--out", "out"],
        ["predict", BY_COLOUR, "map.tif", "--out", "out", *ALL_OUTPUTS],
        ["export", BY_COLOUR, "--out", "out/model.onnx"],
        ["check", "data", "--preview", "out/preview.jpg"],
        ["eval", BY_COLOUR, "data", "--report", "out/report.html"],
    ],
    ids=["all outputs", "tables", "raster", "all raster outputs", "export", "check", "eval"],
)
def test_failed_write_keeps_the_earlier_files(tmp_path, arguments):
    run(*arguments)
    expected = read_files(tmp_path / "out")
    sizes = {len(contents) for contents in expected.values()}
    assert max(sizes) > MIN_LIMIT_BYTES
    for max_bytes in {max(n, MIN_LIMIT_BYTES) for size in sizes for n in (size // 2, size - 1)}:
        assert_names_only_outputs(run_with_size_limit([*arguments, "--overwrite"], max_bytes))
        assert read_files(tmp_path / "out") == expected


def test_rerun_after_a_failed_table_completes_both(tmp_path):
    arguments = ["predict", BY_COLOUR, "photos", "--measure", "--out"]
    run(*arguments, "expected")
    size = (tmp_path / "expected/objects.csv").stat().st_size
    assert (
        "out/objects.csv: cannot be" in run_with_size_limit([*arguments, "out"], size // 2).stderr
    )
    assert not list(tmp_path.glob("out/*.csv"))
    run(*arguments, "out")
    assert sorted(read_files(tmp_path / "out").values()) == sorted(
        read_files(tmp_path / "expected").values()
    )


def test_rerun_of_a_raster_reproduces_its_files(tmp_path):
    arguments = ["predict", BY_COLOUR, "map.tif", "--out", "out", *ALL_OUTPUTS]
    run(*arguments)
    expected = read_files(tmp_path / "out")
    (tmp_path / "out/areas.csv").unlink()
    run(*arguments)
    assert read_files(tmp_path / "out") == expected


@pytest.mark.parametrize("max_bytes", [10**6, 10**8], ids=["weights", "optimizer"])
def test_training_names_the_file_and_leaves_a_usable_directory(tmp_path, max_bytes):
    arguments = ["train", "data", "--out", tmp_path / "out", *QUICK[:2], *QUICK[4:], "--iters", 3]
    done = run_with_size_limit([*arguments, "--checkpoint-every", "0.001s"], max_bytes)
    done.stderr = done.stderr.replace(f"{tmp_path}/", "")
    assert_names_only_outputs(done)
    run(*(["train", "--resume", "out"] if list(tmp_path.glob("out/checkpoints/*")) else arguments))


@pytest.mark.parametrize("arguments", [["info"], ["info", "--json"], ["check", "data"], ["--help"]])
def test_full_standard_output_is_an_error(arguments):
    with Path("/dev/full").open("w") as output:
        done = subprocess.run(
            [PROGRAM, *arguments], stdout=output, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 1 and "standard output cannot be written" in done.stderr


@pytest.mark.parametrize("descriptors", [[2], [1, 2], [0, 1, 2]])
def test_closed_descriptors_do_not_receive_results(tmp_path, descriptors):
    arguments = ["predict", BY_COLOUR, "photos", "map.tif", *ALL_OUTPUTS, "--progress", "json"]
    run(*arguments, "--out", "out")
    expected = read_files(tmp_path / "out")
    subprocess.run(
        [PROGRAM, *arguments, "--out", "out", "--overwrite"],
        preexec_fn=lambda: [os.close(descriptor) for descriptor in descriptors],
        check=True,
    )
    assert read_files(tmp_path / "out") == expected
