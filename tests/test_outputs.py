"""What predict writes besides masks, against Pillow and GDAL."""

import csv
import json

import numpy as np
import pytest
import rasterio.features
from helpers import (
    BY_COLOUR,
    COLOURS,
    QUICK,
    agreement,
    as_values,
    error_of,
    make_pairs,
    read,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image


def predict(folder, labels, *options, name="a.png"):
    image = save(folder / "in" / name, COLOURS[labels])
    run("predict", BY_COLOUR, image, "--out", folder / "out", *options)
    return folder / "out"


def blobs(seed):
    """Objects with holes, islands and corners that touch."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, (30, 41), p=[0.25, 0.6, 0.15]).astype(np.uint8)
    return labels.repeat(seed % 3 + 1, 0).repeat(seed % 2 + 1, 1)


def rows_of(file):
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_cutout_confidence_and_colours(tmp_path):
    labels = scene(0)[1]
    options = ["--cutout", "--only", "Green", "--confidence", "--probabilities"]
    out = predict(tmp_path, labels, *options, "--values", "colours")
    expected = np.where((labels == 2)[..., None], [*COLOURS[2], 255], 0)
    np.testing.assert_array_equal(read(out / "a.cutout.png"), expected)
    best = np.load(out / "a.npy").max(0)
    np.testing.assert_allclose(read(out / "a.confidence.png"), 255 * best, atol=0.501)
    numbers = Image.open(predict(tmp_path / "plain", labels) / "a.png")
    np.testing.assert_array_equal(read(out / "a.png"), numbers.convert("RGB"))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([10, 70, 200], np.uint8), ([0, 300, 999], np.uint16), (COLOURS[::-1], np.uint8)],
)
def test_masks_in_the_datas_own_values(tmp_path, values, dtype):
    data, model = tmp_path / "data", tmp_path / "run"
    make_pairs(data, write=as_values(values, dtype))
    run("train", data, "--out", model, *QUICK)
    run("predict", model, data / "images", "--out", tmp_path / "numbers")
    run("predict", model, data / "images", "--out", tmp_path / "own", "--values", "data")
    texts = [entry["mask_values"] for entry in run_json("check", data)["classes"]]
    table = [list(bytes.fromhex(t[1:])) if "#" in t else int(t) for t in texts]
    if np.ndim(values) == 2:
        table = [np.broadcast_to(value, 3) for value in table]
    expected = np.array(table)[read(tmp_path / "numbers/0.png")]
    np.testing.assert_array_equal(read(tmp_path / "own/0.png"), expected)


def test_measurements_on_paper(tmp_path):
    labels = np.zeros((10, 20), np.uint8)
    labels[1:3, 2:6] = labels[3, 6] = labels[5:9, 10:13] = 1  # The dot touches only by a corner.
    out = predict(tmp_path, labels, "--measure", "--only", "red", "--min-pixels", 2)
    grey, red, green = (list(row.values())[1:] for row in rows_of(out / "areas.csv"))
    assert grey == ["grey", "179", "0.895", "", "", "", ""]
    assert red == ["red", "21", "0.105", "", "2", "10.0", "12"]
    assert green == ["green", "0", "0", "", "", "", ""]
    assert [list(row.values())[1:] for row in rows_of(out / "objects.csv")] == [
        ["red", "1", "8", "", "4", "2", "2", "1", "4", "2"],
        ["red", "2", "12", "", "11.5", "7", "10", "5", "3", "4"],
    ]
    assert "areas.csv: already exists" in error_of(
        "predict", BY_COLOUR, out, "--out", out, "--measure"
    )


def test_names_stay_text_in_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = '=SUM(1,"2")\n.png'
    save(tmp_path / name, COLOURS[scene(0)[1]])
    run("predict", BY_COLOUR, name, "--out", "out", "--measure")
    assert {row["image"] for row in rows_of(tmp_path / "out/objects.csv")} == {"'" + name}


@pytest.mark.parametrize("seed", range(4))
def test_polygons_are_gdals(tmp_path, seed):
    def described(label, rings):
        corners = [sorted({(x, y) for x, y in ring}) for ring in rings]
        return label, corners[0], sorted(corners[1:])

    labels = blobs(seed)
    features = json.loads((predict(tmp_path, labels, "--geojson") / "a.geojson").read_text())
    names = ["grey", "red", "green"]
    ours = [
        described(f["properties"]["class"], f["geometry"]["coordinates"])
        for f in features["features"]
    ]
    theirs = [
        described(names[int(label)], shape["coordinates"])
        for shape, label in rasterio.features.shapes(labels)
    ]
    assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("seed", range(4))
def test_labelme_files_read_back_as_the_mask(tmp_path, seed):
    labels = blobs(seed)
    out = predict(tmp_path, labels, "--labelme", "--only", "red,green", "--simplify", 0)
    assert json.loads((out / "a.json").read_text())["imagePath"] == "../in/a.png"
    (out / "a.json").rename(tmp_path / "in/a.json")
    (tmp_path / "in/labels.txt").write_text("_background_\nred\ngreen\n")
    assert agreement(save(tmp_path / "true/a.png", labels).parent, tmp_path / "in") == 1


def test_labelme_polygons_are_simple_enough_to_correct(tmp_path):
    y, x = np.ogrid[:200, :200]
    labels = (np.hypot(x - 99, y - 99) < 80).astype(np.uint8)
    out = predict(tmp_path, labels, "--labelme", "--only", "red")
    (shape,) = json.loads((out / "a.json").read_text())["shapes"]
    assert 16 <= len(shape["points"]) <= 64
    (out / "a.json").rename(tmp_path / "in/a.json")
    assert agreement(save(tmp_path / "true/a.png", labels).parent, tmp_path / "in") > 0.99


def test_subfolders_are_mirrored(tmp_path):
    for name in ("x/a.png", "y/z/a.png", "x/deeper/a.png"):
        save(tmp_path / "in" / name, scene(0)[0])
    (tmp_path / "in/y/loop").symlink_to(tmp_path / "in")
    out = tmp_path / "in/out"
    for options, more in {"": [], "--recursive --overwrite": ["x/deeper/a.png"]}.items():
        run("predict", BY_COLOUR, tmp_path / "in", "--out", out, *options.split())
        written = {str(file.relative_to(out)) for file in out.rglob("*.png")}
        assert written == {"x/a.png", "y/z/a.png", *more}


def test_one_inputs_results_never_replace_anothers(tmp_path):
    for name in ("a.png", "a.confidence.png"):
        save(tmp_path / "in" / name, scene(0)[0])
    command = ["predict", BY_COLOUR, tmp_path / "in", "--out", tmp_path / "out", "--overwrite"]
    assert "the results of two inputs" in error_of(*command, "--confidence")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cutout", "no background class"),
        ("--measure --only blue", "Choose from: grey, red, green"),
        ("--values greys", "Choose from: numbers"),
        ("--min-pixels 0", "out of range"),
    ],
)
def test_bad_options(tmp_path, options, message):
    command = ["predict", BY_COLOUR, "a.png", "--out", tmp_path, *options.split()]
    assert message in error_of(*command, status=2)


def test_progress_as_json_lines(tmp_path):
    image = save(tmp_path / "a.png", scene(0)[0])
    done = run("predict", BY_COLOUR, image, "--out", tmp_path / "out", "--progress", "json")
    last = json.loads(done.stderr.splitlines()[-1])
    assert last == {"event": "progress", "task": "Predicting", "fraction": 1, "detail": ""}


def test_what_predict_passes_over_is_told(tmp_path):
    save(tmp_path / "in/a.png", scene(0)[0])
    (tmp_path / "in/b.HEIC").touch()
    done = run("predict", BY_COLOUR, tmp_path / "in", "--out", tmp_path / "out", "--only", "red")
    assert "1 picture whose format is not read" in done.stderr
    assert "have no effect here" in done.stderr


def test_results_beside_their_images_are_not_predicted_in_turn(tmp_path):
    save(tmp_path / "a.jpg", scene(0)[0])
    for _ in range(2):
        run("predict", BY_COLOUR, tmp_path, "--out", tmp_path, "--overlay", "--overwrite")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "a.overlay.jpg", "a.png"]


def test_a_picture_is_not_taken_for_a_result_by_its_name(tmp_path):
    own = [save(tmp_path / name, scene(0)[0]) for name in ("a.jpg", "a.overlay.jpg")]
    before = own[1].read_bytes()
    options = ["--out", tmp_path, "--overlay", "--overwrite"]
    assert "is an input" in error_of("predict", BY_COLOUR, tmp_path, *options)
    assert own[1].read_bytes() == before


def test_bad_usage_is_told_in_json_too():
    done = run("predict", BY_COLOUR, "a.png", "--json", "--progress", "json", status=2)
    assert "--out" in json.loads(done.stdout)["error"]
    assert json.loads(done.stderr)["event"] == "error"
