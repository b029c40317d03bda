"""Layouts, mask encodings and faults in the data, seen through `check`."""

import numpy as np
import pytest
from helpers import (
    QUICK,
    as_values,
    error_of,
    make_pairs,
    named_pixels,
    pixels,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image, ImageFilter

COLOURS = np.array([[0, 0, 0], [10, 200, 30], [128, 64, 128]], np.uint8)


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("images/{}.jpg", "masks/{}.png"),
        ("Photos/{}.JPG", "Labels/{}.PNG"),
        ("cells/{}.bmp", "cells_msk/{}.tif"),
        ("img/a{}.png", "gt/A{}_mask.png"),
        ("{}.png", "masks/{}.png"),
        ("both/{}.jpg", "both/{}_mask.png"),
        ("case{}/images/0.png", "case{}/masks/0.png"),
        ("images/town{0}/{0}.png", "annotations/{0}.png"),
        ("größe/bilder/é {}.png", "größe/masks/é {}.png"),
    ],
)
def test_folders_are_paired(tmp_path, images, masks):
    expected = make_pairs(tmp_path, images=images, masks=masks)
    (tmp_path / images.format(0)).with_name("._0.png").write_bytes(b"resource fork")
    report = run_json("check", tmp_path)
    assert (report["splits"], report["problems"]) == ({"all": 4}, [])
    assert pixels(tmp_path) == expected


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("SPLIT/images/{}.png", "SPLIT/masks/{}.png"),
        ("images/SPLIT/{}.png", "masks/SPLIT/{}.png"),
        ("SPLIT/{}.png", "SPLITannot/{}.png"),
        ("SPLIT_images/{}.png", "masks/{}.png"),
    ],
)
def test_splits_are_found(tmp_path, images, masks):
    for split, seeds in {"train": [0, 1, 2], "Validation": [3, 4], "test": [5]}.items():
        make_pairs(tmp_path, seeds, images.replace("SPLIT", split), masks.replace("SPLIT", split))
    report = run_json("check", tmp_path)
    assert (report["splits"], report["problems"]) == ({"train": 3, "val": 2, "test": 1}, [])


def test_two_mask_folders_need_a_choice(tmp_path):
    make_pairs(tmp_path, masks="masks_old/{}.png", write=as_values([0, 1, 1]))
    expected = make_pairs(tmp_path, masks="masks_new/{}.png")
    assert "masks: masks_old" in error_of("check", tmp_path)
    (tmp_path / "dataset.yaml").write_text("images: images\nmasks: masks_new\n")
    assert pixels(tmp_path) == expected


def test_a_yaml_file_elsewhere_gives_root_and_splits(tmp_path):
    make_pairs(tmp_path / "data", range(5), "a/{}.png", "b/{}.png")
    make_pairs(tmp_path / "data", [9], "c/{}.png", "d/{}.png")
    (tmp_path / "data/list.txt").write_bytes(b"\xef\xbb\xbf0\r\n\r\n a\\1.png \r\n2")
    (tmp_path / "set.yml").write_text(
        "root: data\nimages: a\nmasks: b\nsplits:\n"
        "  train: list.txt\n  Valid: [3, 4]\n  test: {images: c, masks: d}\n"
    )
    assert run_json("check", tmp_path / "set.yml")["splits"] == {"train": 3, "val": 2, "test": 1}


@pytest.mark.parametrize(
    "write",
    [
        as_values([0, 128, 255]),
        as_values([0, 1, 2], np.uint16),
        as_values([0, 1000, 60000], np.uint16),
        as_values([[0, 0, 0], [1, 1, 1], [2, 2, 2]]),
        as_values(COLOURS),
        as_values([[*colour, 255] for colour in COLOURS]),
        as_values([0, 1, 2], palette=COLOURS[::-1]),
        as_values([0, 1, 2], palette=COLOURS, bits=2),
    ],
)
def test_mask_encodings_give_the_same_classes(tmp_path, write):
    expected = make_pairs(tmp_path, write=write)
    assert pixels(tmp_path) == expected


def test_palettes_that_differ_between_files_are_read_by_colour(tmp_path):
    first = make_pairs(tmp_path, [0, 1], write=as_values([0, 1, 2], palette=COLOURS))
    second = make_pairs(tmp_path, [2], write=as_values([2, 1, 0], palette=COLOURS[::-1]))
    assert pixels(tmp_path) == np.add(first, second).tolist()


def test_255_is_void_among_class_numbers_and_absent_numbers_keep_their_place(tmp_path):
    counts = make_pairs(tmp_path, write=as_values([0, 3, 255]))
    expected = {"class_0": counts[0], "class_1": 0, "class_2": 0, "class_3": counts[1]}
    assert named_pixels(tmp_path) == (expected, counts[2])


@pytest.mark.parametrize("background", [0, 255])
@pytest.mark.parametrize("kind", ["png", "jpg", "1-bit", "palette", "soft", "rgb jpg"])
def test_black_and_white_masks(tmp_path, background, kind):
    def write(path, labels):
        grey = np.where(labels > 0, 255 - background, background).astype(np.uint8)
        if kind == "soft":
            grey = np.array(Image.fromarray(grey).filter(ImageFilter.GaussianBlur(1.2)))
        if kind == "palette":
            return save(path, (grey == 0).astype(np.uint8), palette=[[255] * 3, [0] * 3])
        save(path, {"1-bit": grey > 0, "rgb jpg": np.dstack([grey] * 3)}.get(kind, grey))

    counts = make_pairs(
        tmp_path, masks="masks/{}." + ("jpg" if "jpg" in kind else "png"), write=write
    )
    assert pixels(tmp_path)[1] == pytest.approx(sum(counts[1:]), rel=0.02 if kind == "soft" else 0)
    assert f"{'white' if background else 'black'} is background" in run("check", tmp_path).stderr


def test_a_large_white_object_is_not_background(tmp_path):
    mask = np.pad(np.full((44, 60), 255, np.uint8), 2)
    make_pairs(tmp_path, [0], write=lambda path, _: save(path, mask))
    assert pixels(tmp_path)[1] == 44 * 60


@pytest.mark.parametrize("names", ["[background, bag]", "[bag, background]", "{x: 255, bag: 0}"])
def test_named_black_objects_on_white(tmp_path, names):
    counts = make_pairs(tmp_path, masks="masks/{}.jpg", write=as_values([255, 0, 0]))
    (tmp_path / "dataset.yaml").write_text(f"classes: {names}\n")
    assert named_pixels(tmp_path)[0]["bag"] == sum(counts[1:])


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([0, 1, 2], "classes: [a, b]\nignore: 2"),
        ([0, 1, 255], "\ufeffClasses:\r\n- a\r\n\r\n- b # the second\r\n"),
        ([1, 2, 0], "classes: [a, b]\nignore: [0]"),
        ([1, 2, 0], "classes: [void, a, b]\nignore: [0]"),
        ([7, 26, 0], "classes: {a: [7, 8, 9], b: 26}\nignore: 0"),
        ([7, 26, 255], "classes: {7: a, 26: b}"),
        ([7, 26, 255], "classes:\n- {name: a, values: [7]}\n- b: 26"),
        (COLOURS, "classes: {a: [0, 0, 0], b: '#0AC81E'}\nignore: [128, 64, 128]"),
    ],
)
def test_dataset_yaml_names_classes(tmp_path, values, text):
    counts = make_pairs(tmp_path, write=as_values(values))
    (tmp_path / "dataset.yaml").write_bytes(text.encode())
    assert named_pixels(tmp_path) == ({"a": counts[0], "b": counts[1]}, counts[2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clases: [a, b]", "line 1: unknown key 'clases'"),
        ("classes: a, b, c", "line 1: expected 2 to"),
        ("classes: [a, b, c]\nignore: 0", "unclear whether that is class 'a'"),
        ("classes: [a, b, a]", "'a' is given twice"),
        ("classes: {a: 0, b: [1, 2]}\nignore: 2", "value 2 to both 'b' and 'ignore'"),
        ("classes:\n  a: 0\n  b: #ff0000", "line 3: b has no mask value"),
        ("splits: {train: [0, 1], val: [7]}", "match no one pair: 7"),
        ("images: pictures\nmasks: masks", "line 1: there is no"),
    ],
)
def test_faults_in_dataset_yaml(tmp_path, text, message):
    make_pairs(tmp_path)
    (tmp_path / "dataset.yaml").write_text(text)
    error = error_of("train", tmp_path, "--out", tmp_path / "run", *QUICK)
    assert "dataset.yaml" in error
    assert message in error


def test_every_fault_is_reported_before_training(tmp_path):
    data = tmp_path / "data"
    make_pairs(data, range(8), images="images/{}.jpg")
    (data / "dataset.yaml").write_text("classes: [a, b, c]")
    (data / "images/0.jpg").write_bytes((data / "images/0.jpg").read_bytes()[:-200])
    (data / "masks/1.png").write_text("not a picture")
    save(data / "masks/2.png", np.zeros((10, 20), np.uint8))
    save(data / "masks/3.png", np.full((48, 64), 38, np.uint8))
    save(data / "images/4.png", scene(4)[0])

    error = error_of("train", data, "--out", tmp_path / "run", *QUICK)
    assert "0.jpg: is corrupt or truncated" in error
    assert "1.png: is not a PNG" in error
    assert "2.png: is 20x10, but its image" in error
    assert "3.png: holds the unknown label 38" in error
    assert "4.jpg: shares its stem with 4.png" in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("masks", "values", "message"),
    [
        ("masks/{}.jpg", [0, 1, 2], "is lossy"),
        ("masks/{}.jpg", [0, 20, 40], "is lossy"),
        ("masks/{}.png", [0, 1, 200], "label 200, far above"),
        ("masks/{}.png", [0, 0, 0], "fewer than two classes"),
        ("masks/other1{}.png", [0, 1, 2], "holds no masks that match"),
    ],
)
def test_unusable_masks_are_refused(tmp_path, masks, values, message):
    make_pairs(tmp_path, masks=masks, write=as_values(values))
    assert message in error_of("train", tmp_path, "--out", tmp_path / "run", *QUICK)


def test_masks_of_1_beside_masks_of_255_need_a_choice(tmp_path):
    first = make_pairs(tmp_path, [0, 1], write=as_values([0, 1, 1]))
    second = make_pairs(tmp_path, [2], write=as_values([0, 255, 255]))
    assert "2.png: holds 255 where other masks" in run("check", tmp_path, status=1).stdout
    (tmp_path / "dataset.yaml").write_text("classes: {background: 0, object: [1, 255]}")
    assert pixels(tmp_path)[1] == sum(first[1:] + second[1:])


def test_an_empty_or_missing_folder(tmp_path):
    assert f"{tmp_path}: holds no images" in error_of("check", tmp_path)
    assert "no such folder" in error_of("check", tmp_path / "missing")


def test_an_unpaired_image_is_only_a_warning(tmp_path):
    expected = make_pairs(tmp_path)
    save(tmp_path / "images/extra.png", scene(9)[0])
    (problem,) = run_json("check", tmp_path)["problems"]
    assert (problem["severity"], problem["file"]) == ("warning", f"{tmp_path}/images/extra.png")
    assert pixels(tmp_path) == expected
