"""Lists of classes, soft and lossy masks, and the faults that `check` reports."""

import shutil

import numpy as np
import pytest
from helpers import (
    as_values,
    error_of,
    make_pairs,
    messages,
    named_pixels,
    pixels,
    read,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image, ImageDraw

COLOURS = np.array([[0, 0, 0], [250, 50, 83], [10, 200, 30]], np.uint8)
NAMES = ["background", "traffic light", "größe 2"]


@pytest.mark.parametrize(
    ("file", "values", "text"),
    [
        (
            "labelmap.txt",
            COLOURS,
            "# label:color_rgb:parts:actions\n{}:0,0,0::\n{}:250,50,83::\n{}:10,200,30::\n",
        ),
        ("labelmap.txt", [0, 1, 2], "{}:0,0,0::\r\n{}:250,50,83::\r\n{}:10,200,30::"),
        ("label_colors.txt", COLOURS, "0 0 0\t{}\n250 50 83\t\t{}\n10 200 30\t{}"),
        ("Label_Colors.TXT", COLOURS, "\ufeff0 0 0 {}\r\r250  50  83  {}\r10 200 30 {}\r"),
        ("class_dict.csv", COLOURS, "name,r,g,b\n{},0,0,0\n{},250,50,83\n{},10,200,30\n"),
        ("class_dict.csv", COLOURS, "name;b;g;r\n{};0;0;0\n;;;\n{};83;50;250\n{};30;200;10\n"),
        ("classes.csv", COLOURS, "{},#000000\n{},#FA3253\n{},#0ac81e\n"),
        ("_classes.csv", [0, 1, 2], "Pixel Value, Class\n0, {}\n1, {}\n2, {}"),
        (
            "_classes.csv",
            [0, 5, 255],
            'sep=;\r\nMy classes;\r\n;\r\nValue;Class\r\n"0";"{}"\r\n5.0;{}\r\n255;{};\r\n',
        ),
        ("_classes.csv", [0, 1, 2], "Class\tValue\n{}\t0\n{}\t1\n{}\t2\n"),
        ("labelmap.txt", COLOURS, '"{}:0,0,0::"\n"{}:250,50,83::"\n"{}:10,200,30::"\n'),
        ("labelmap.txt", COLOURS, '"{}:0","0","0::"\n"{}:250","50","83::"\n"{}:10","200","30::"'),
        (
            "labelmap.txt",
            COLOURS,
            '"# label:color_rgb"\n"{}:0","0","0::"\n"{}:250,50,83::"\n"{}:10,200,30::"',
        ),
        ("labelmap.txt", COLOURS, '"{}":"0,0,0":"":""\n"{}":250,50,83::\n{}:"10,200,30"::'),
        ("labelmap.txt", COLOURS, "'{}':0,0,0::\n'{}':250,50,83::\n'{}':10,200,30::"),
        ("classes.txt", [0, 1, 2], "```text\n{}\n{}\n{}\n```\n"),
        ("_classes.csv", [0, 1, 2], "0,\xa0{}\n1,\xa0{}\n2,\xa0{}\n"),
        ("class_names.txt", [0, 1, 2], "__ignore__\n{}\n{}\n{}\n"),
        ("classes.txt", [0, 128, 255], "Classes:\n{}\n\n{}\n{}\n"),
        ("classes.txt", [0, 1, 2], "{1}\n{2}\n"),
        ("labelmap.txt", COLOURS, "{1}:250,50,83::\n{2}:10,200,30::\n"),
    ],
)
def test_a_list_of_classes_names_the_values(tmp_path, file, values, text):
    counts = make_pairs(tmp_path, write=as_values(values))
    (tmp_path / file).write_bytes(text.format(*NAMES).encode())
    assert named_pixels(tmp_path) == (dict(zip(NAMES, counts, strict=True)), 0)


def test_void_in_a_list_is_ignored_and_names_may_be_numbers(tmp_path):
    counts = make_pairs(tmp_path)
    (tmp_path / "_classes.csv").write_text(
        "Pixel Value, Class\n0, background\n1, 7\n2, Void\n3, sign: stop\n"
    )
    assert named_pixels(tmp_path) == (
        {"background": counts[0], "7": counts[1], "sign: stop": 0},
        counts[2],
    )


def test_faulty_lists_of_classes(tmp_path):
    expected = make_pairs(tmp_path, write=as_values(COLOURS))
    (tmp_path / "labels.txt").write_text("cat\ndog\n")
    assert "labels.txt does not fit" in run("check", tmp_path).stderr
    assert pixels(tmp_path) == [expected[0], expected[2], expected[1]]
    for text, message in [
        (b"a:0,0,0::\nb:250,50,83::\n", "unknown label #0ac81e"),
        (b"a:0,0,0::\nb:250,50::\nc:10,200,30::\n", "line 2 is not a class"),
        (b"name,r,g,b\na,,,\nb,250,50,83\nc,10,200,30\n", "line 2 is not a class"),
        ("a:0,0,0::\n".encode("utf-16"), "is not UTF-8"),
    ]:
        (tmp_path / "labelmap.txt").write_bytes(text)
        assert message in messages(tmp_path, status=1)


def test_splits_whose_lists_disagree(tmp_path):
    for split, names in {"train": "ab", "valid": "ba"}.items():
        make_pairs(tmp_path / split, [len(split) + ord(names[0])], "{}.jpg", "{}_mask.png")
        (tmp_path / split / "_classes.csv").write_text("0, bg\n1, {}\n2, {}".format(*names))
    assert "has 'b' where" in messages(tmp_path, status=1)


def discs(seed, scale=1):
    """Labels with curved edges, where the two classes touch."""
    x, y = np.random.default_rng(seed).integers(20, 40, 2)
    canvas = Image.new("L", (160 * scale, 120 * scale))
    for label in (1, 2):
        box = np.array([x + 30 * label - 30, y, x + 30 * label + 30, y + 55])
        ImageDraw.Draw(canvas).ellipse((box * scale).tolist(), label)
    return np.array(canvas)


@pytest.mark.parametrize("values", [COLOURS, [0, 128, 255], [[0, 0, 0], [128, 0, 0], [255, 0, 0]]])
@pytest.mark.parametrize("extension", ["png", "jpg"])
def test_soft_and_lossy_edges_go_to_their_own_classes(tmp_path, values, extension):
    expected = np.zeros(3)
    for seed in range(3):
        large = discs(seed, 4)
        mask = Image.fromarray(np.array(values, np.uint8)[large]).reduce(4)
        save(tmp_path / f"masks/{seed}.{extension}", np.array(mask))
        save(tmp_path / f"images/{seed}.png", scene(seed, 160, 120)[0])
        expected += np.bincount(large.ravel()) / 16
    # Edges are 3% of each disc, and may go either way.
    assert sorted(pixels(tmp_path)) == pytest.approx(sorted(expected), rel=0.02)


def test_thin_classes_are_not_taken_for_soft_edges(tmp_path):
    mask = np.zeros((48, 64), np.uint8)
    mask[:, 5], mask[:, 10], mask[20, 20:40], mask[30:, 40:] = 60, 120, 180, 255
    make_pairs(tmp_path, [0], write=lambda path, _: save(path, mask))
    assert pixels(tmp_path) == np.unique(mask, return_counts=True)[1].tolist()


@pytest.mark.parametrize(
    "colours",
    [
        [[255, 255, 255, 0], [255, 0, 0, 128], [255, 0, 0, 128]],
        [[0, 0, 0, 0], [0, 0, 0, 255], [0, 0, 0, 255]],
        [[9, 0], [255, 255], [255, 255]],
    ],
)
def test_transparent_pixels_are_background(tmp_path, colours):
    counts = make_pairs(tmp_path, write=as_values(colours))
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_negative_numbers_are_void(tmp_path, dtype):
    counts = make_pairs(tmp_path, masks="masks/{}.tif", write=as_values([0, 1, -1], dtype))
    assert named_pixels(tmp_path) == ({"class_0": counts[0], "class_1": counts[1]}, counts[2])


def test_merging_by_name_and_only(tmp_path):
    counts = make_pairs(tmp_path, write=as_values([0, 1, 2]))
    save(tmp_path / "images/9.png", scene(9)[0])
    save(tmp_path / "masks/9.png", np.full((48, 64), 255, np.uint8))
    (tmp_path / "classes.txt").write_text("road\ncar\nbus\n")
    report = run_json("check", tmp_path, "--only", "Bus")
    assert [(c["name"], c["pixels"]) for c in report["classes"]] == [
        ("background", sum(counts[:2])),
        ("bus", counts[2]),
    ]
    assert report["ignored_pixels"] == 48 * 64
    assert "The classes are road, car, bus" in error_of(
        "check", tmp_path, "--only", "van", status=2
    )
    (tmp_path / "dataset.yaml").write_text("classes: {road: road, vehicle: [car, bus]}")
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


def test_doubtful_data_warns_in_one_pass(tmp_path):
    make_pairs(tmp_path / "train", range(4))
    make_pairs(tmp_path / "val", [4], write=as_values([0, 1, 1]))
    save(tmp_path / "train/masks/0.png", np.zeros((48, 64), np.uint8))
    save(tmp_path / "train/masks/1.png", np.ones((48, 64), np.uint8))
    save(tmp_path / "train/masks/lone.png", scene(0)[1])
    shutil.copy(tmp_path / "train/images/2.png", tmp_path / "val/images/4.png")
    text = messages(tmp_path)
    for part in [
        "masks/0.png: is empty",
        "masks/1.png: is all foreground",
        "lone.png: has no image",
        "split val has no class_2",
        "4.png: in val is the same picture as",
        "but has a different mask",
    ]:
        assert part in text
    report = run_json("check", tmp_path)
    assert [entry["images"] for entry in report["classes"]] == [4, 4, 2]
    assert report["sizes"] == [{"width": 64, "height": 48, "images": 5}]


def test_both_files_of_a_pair_are_reported_and_a_photo_is_no_mask(tmp_path):
    make_pairs(tmp_path)
    for file in ("images/0.png", "masks/0.png"):
        (tmp_path / file).write_bytes(b"")
    save(tmp_path / "masks/1.png", scene(1)[0])
    errors = {
        p["file"][-11:]: p["message"] for p in run_json("check", tmp_path, status=1)["problems"]
    }
    assert sorted(errors) == ["mages/0.png", "masks/0.png", "masks/1.png"]
    assert "like a photo" in errors["masks/1.png"]
    (tmp_path / "dataset.yaml").write_text("exclude: ['[01].png']")
    assert run_json("check", tmp_path)["splits"] == {"all": 2}


def test_preview_tints_the_objects_and_never_touches_the_data(tmp_path):
    data, sheet = tmp_path / "data", tmp_path / "sheet.png"
    save(data / "images/0.png", np.full((240, 320), 100, np.uint8))
    labels = scene(0, 320, 240)[1]
    save(data / "masks/0.png", COLOURS[labels])
    run("check", data, "--preview", sheet)
    expected = np.where(labels[..., None] > 0, (COLOURS[labels] + np.int32(100)) // 2, 100)
    np.testing.assert_array_equal(read(sheet)[8:248, 8:328], expected)
    assert (read(sheet)[270:] == COLOURS[1]).all(2).any()  # Its swatch in the legend.
    assert "already exists" in error_of("check", data, "--preview", sheet)
    assert "never written to" in error_of("check", data, "--preview", data / "a.png", status=2)


def test_numbered_objects_are_pointed_out(tmp_path):
    for count in range(1, 5):
        stripes = np.broadcast_to(np.arange(64, dtype=np.uint8) // 8 % (count + 1), (48, 64))
        save(tmp_path / f"images/{count}.png", scene(count)[0])
        save(tmp_path / f"masks/{count}.png", stripes)
    assert "numbered objects and not classes" in messages(tmp_path)


def test_specks_near_black_and_white_are_noise(tmp_path):
    def write(path, labels):
        mask = np.where(labels > 0, 255, 0).astype(np.uint8)
        mask[0, 0], mask[tuple(np.argwhere(labels)[0])] = 1, 254
        save(path, mask)

    counts = make_pairs(tmp_path, write=write)
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]
