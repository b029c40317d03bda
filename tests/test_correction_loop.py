"""Drafts from `predict --labelme`, drawn by Pillow as LabelMe does, and read back as data."""

import json
import shutil

import numpy as np
import pytest
from checkpoints import read_safetensors
from helpers import (
    BY_COLOUR,
    COLOURS,
    QUICK,
    agreement,
    as_values,
    error_of,
    make_pairs,
    messages,
    named_pixels,
    read,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image, ImageDraw, ImageFilter

NAMES = ["grey", "red", "green"]


def make_regions(seed, blur_radius):
    """Three classes in smooth regions that touch each other and the image's border."""
    noise = np.random.default_rng(seed).integers(0, 256, (90, 120, 3), np.uint8)
    blurred = Image.fromarray(noise).filter(ImageFilter.GaussianBlur(blur_radius))
    return np.array(blurred).argmax(2).astype(np.uint8)


def write_draft(root, labels, *options):
    image = save(root / "new/a.png", COLOURS[labels])
    run("predict", BY_COLOUR, image, "--out", root / "drafts", "--labelme", *options)
    return root / "drafts/a.json"


def resave_as_labelme(file):
    """LabelMe 5 keeps unknown keys, and drops each vertex that equals its shape's first."""
    content = json.loads(file.read_text())
    for shape in content["shapes"]:
        first, *rest = shape["points"]
        shape.update(points=[first, *(p for p in rest if p != first)], description="", mask=None)
    file.write_text(json.dumps(content, indent=2))
    return content


def rasterize(content, shapes=slice(None)):
    """Class numbers, and 255 where no shape lies."""
    canvas = Image.new("L", (content["imageWidth"], content["imageHeight"]), 255)
    for shape in content["shapes"][shapes]:
        assert len(shape["points"]) > 2
        number = NAMES.index(shape["label"])
        ImageDraw.Draw(canvas).polygon(list(map(tuple, shape["points"])), number, number)
    return np.array(canvas)


def dilate(mask, radius):
    return np.array(Image.fromarray(mask).filter(ImageFilter.MaxFilter(2 * radius + 1)))


def read_classes(run_directory):
    """The name, color and mask values of each class in a run's model file."""
    with (run_directory / "model.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    return json.loads(header["__metadata__"]["fcnseg.model"])["labels"]["classes"]


def write_shapes(file, labels):
    """A file as drawn by hand, with a box of 10x10 pixels for each label."""
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [[20 * i, 0], [20 * i + 9, 9]]}
        for i, label in enumerate(labels)
    ]
    file.write_text(json.dumps({"shapes": shapes, "imagePath": f"{file.stem}.png"}))


@pytest.mark.parametrize("blur_radius", [0, 1, 4])
def test_unsimplified_drafts_are_exact_after_labelme_saves_them(tmp_path, blur_radius):
    labels = make_regions(0, blur_radius)
    content = resave_as_labelme(write_draft(tmp_path, labels, "--simplify", 0))
    np.testing.assert_array_equal(rasterize(content), labels)
    assert agreement(save(tmp_path / "true/a.png", labels).parent, tmp_path / "drafts") == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("min_pixels", [1, 50])
def test_simplified_drafts_have_no_slivers(tmp_path, seed, min_pixels):
    # Grey, the background, is only at the top: below it, red and green must cover every pixel.
    labels = 1 + make_regions(seed, 2 + seed) % 2
    labels[:10] = 0
    draft = write_draft(tmp_path, labels, "--only", "red,green", "--min-pixels", min_pixels)
    drawn = rasterize(json.loads(draft.read_text()))
    assert np.isin(drawn[12 if min_pixels == 1 else 25 :], [1, 2]).all()
    for number in (1, 2) if min_pixels == 1 else ():
        assert dilate((labels == number).astype(np.uint8), 2)[drawn == number].all()


def test_small_objects_join_the_neighbor_with_the_longest_border(tmp_path):
    expected = np.repeat([[1] * 20 + [2] * 20], 30, 0).astype(np.uint8)
    labels = expected.copy()
    labels[5:8, 20:23] = 0
    labels[15:20, 5:10] = 2
    labels[17, 7] = 0
    draft = write_draft(tmp_path, labels, "--min-pixels", 50)
    np.testing.assert_array_equal(rasterize(json.loads(draft.read_text())), expected)


def test_a_comb_is_simplified_within_the_tolerance(tmp_path):
    labels = np.zeros((12, 3000), np.uint8)
    labels[1:3] = labels[1:11, ::2] = 1
    content = json.loads(write_draft(tmp_path, labels, "--only", "red,green").read_text())
    drawn = rasterize(content)
    assert len(content["shapes"]) == 1
    assert (drawn[10] == 1).sum() == 1500
    assert (drawn[4:11, ::2] == 1).mean() > 0.99


@pytest.mark.parametrize(
    ("classes", "values"),
    [
        ("[soil, crop, weed]", [0, 1, 2]),
        ("[weed, background, crop]", [0, 1, 2]),
        ("{weed: 10, crop: 70, soil: 200}", [10, 70, 200]),
        (None, [0, 1, 2]),
    ],
)
def test_the_second_model_keeps_classes_numbers_and_scoring_layers(tmp_path, classes, values):
    make_pairs(tmp_path / "data", write=as_values(values))
    if classes:
        (tmp_path / "data/dataset.yaml").write_text(f"classes: {classes}\n")
    first, second, drafts = tmp_path / "first", tmp_path / "second", tmp_path / "drafts"
    run("train", tmp_path / "data", "--out", first, *QUICK)
    for seed in range(4):
        save(tmp_path / f"new/{seed}.png", scene(10 + seed)[0])
    run("predict", first, tmp_path / "new", "--out", drafts, "--labelme", "--min-pixels", 50)

    expected = read_classes(first)
    for file in drafts.glob("*.json"):
        content = resave_as_labelme(file)
        for i, entry in enumerate(expected):
            box = [[20 * i, 0], [20 * i + 9, 9]]
            shape = {"label": entry["name"], "shape_type": "rectangle", "points": box}
            content["shapes"].append(shape)
        file.write_text(json.dumps(content))

    run("train", drafts, "--out", second, *QUICK[2:], "--weights", first, "--lr", 1e-12)
    assert read_classes(second) == expected
    before, after = (read_safetensors(path / "model.safetensors") for path in (first, second))
    scoring = [name for name, tensor in before.items() if tensor.shape[:1] == (3,)]
    assert scoring
    for name in scoring:
        np.testing.assert_allclose(after[name], before[name], atol=1e-7)


@pytest.mark.parametrize("background", range(3))
def test_any_class_can_lie_under_the_shapes(tmp_path, background):
    labels = (scene(0)[1] + background) % 3
    draft = write_draft(tmp_path, labels)
    content = json.loads(draft.read_text())
    assert (rasterize(content, slice(1)) == background).all()
    del content["shapes"][:2]
    draft.write_text(json.dumps(content))
    kept = NAMES.index(content["shapes"][0]["label"])
    expected = np.bincount(np.where(labels == kept, kept, background).ravel(), minlength=3)
    classes, _ = named_pixels(tmp_path / "drafts")
    assert list(classes.items()) == list(zip(NAMES, expected, strict=True))


def test_copied_drafts_mix_with_hand_drawn_files_and_declared_classes(tmp_path):
    labels = scene(0)[1]
    shutil.copy(write_draft(tmp_path, labels), tmp_path / "new")
    save(tmp_path / "new/b.png", scene(1)[0])
    write_shapes(tmp_path / "new/b.json", ["green", "blue"])
    grey, red, green = np.add(np.bincount(labels.ravel()), [labels.size - 200, 0, 100])
    expected = {"grey": grey, "red": red, "green": green, "blue": 100}
    assert list(named_pixels(tmp_path / "new")[0].items()) == list(expected.items())
    assert "pixels outside its shapes are 'grey'" in messages(tmp_path / "new")
    (tmp_path / "new/dataset.yaml").write_text("classes: [blue, green, red, grey]\n")
    assert list(named_pixels(tmp_path / "new")[0].items()) == list(expected.items())[::-1]


def test_a_declared_class_without_shapes_is_the_background(tmp_path):
    save(tmp_path / "data/a.png", scene(0)[0])
    write_shapes(tmp_path / "data/a.json", ["weed", "crop", "crop"])
    expected = {"soil": 64 * 48 - 300, "crop": 200, "weed": 100}
    (tmp_path / "data/dataset.yaml").write_text("classes: [soil, crop, weed]\n")
    assert list(named_pixels(tmp_path / "data")[0].items()) == list(expected.items())

    (tmp_path / "data/dataset.yaml").write_text("classes: [crop, weed, soil]\n")
    results = []
    for reading in error_of("check", tmp_path / "data").split("# Reading ")[1:]:
        (tmp_path / "choice.yaml").write_text("# " + reading)
        results.append(named_pixels(tmp_path / "choice.yaml")[0])
    assert results == [expected, {"background": expected["soil"], "crop": 200, "weed": 100}]


def test_a_predicted_mask_is_never_taken_for_its_drafts_image(tmp_path):
    write_draft(tmp_path, scene(0)[1], "--overlay")
    run("check", tmp_path / "drafts", "--preview", tmp_path / "drafts.png")
    assert messages(tmp_path / "drafts") == ""
    shutil.copy(tmp_path / "drafts/a.json", tmp_path / "new")
    run("check", tmp_path / "new", "--preview", tmp_path / "new.png")
    np.testing.assert_array_equal(read(tmp_path / "drafts.png"), read(tmp_path / "new.png"))
    (tmp_path / "new").rename(tmp_path / "moved")
    assert "a.json" in error_of("check", tmp_path / "drafts")


def test_overwrite_replaces_a_draft_but_never_a_correction(tmp_path):
    original = write_draft(tmp_path, scene(0)[1]).read_text()
    draft = write_draft(tmp_path, scene(1)[1], "--overwrite")
    assert draft.read_text() != original
    corrected = draft.read_text().replace('"label":"red"', '"label":"green"')
    draft.write_text(corrected)
    options = ["--out", draft.parent, "--labelme", "--overwrite"]
    assert "never replaces a correction" in error_of(
        "predict", BY_COLOUR, tmp_path / "new", *options
    )
    assert draft.read_text() == corrected


def test_annotation_files_beside_masks_are_reported(tmp_path):
    make_pairs(tmp_path, range(6))
    save(tmp_path / "images/new.png", scene(9)[0])
    for name in ("0", "new"):
        write_shapes(tmp_path / f"images/{name}.json", ["crop"])
    (tmp_path / "images/1.txt").write_text("0 0.1 0.1 0.5 0.1 0.5 0.5\n")
    (tmp_path / "images/2.txt").write_text("a caption\n")
    (tmp_path / "coco.json").write_text('{"annotations": [{"image_id": 0, "segmentation": []}]}')
    text = messages(tmp_path)
    expected = {"0.json": "LabelMe", "new.json": "LabelMe", "1.txt": "YOLO", "coco.json": "COCO"}
    assert text.count("is an unused") == len(expected)
    for name, kind in expected.items():
        assert f"{name}: is an unused {kind} annotation file" in text


def test_a_model_of_reordered_drawn_labels_scores_masks_by_name(tmp_path):
    for seed in range(3):
        shapes = [
            {"label": name, "shape_type": "rectangle", "points": [[x, 5], [x + 9, 20]]}
            for name, x in (("red", 5), ("green", 30))
        ]
        save(tmp_path / f"drawn/{seed}.png", scene(seed)[0])
        content = {"shapes": shapes, "imagePath": f"{seed}.png"}
        (tmp_path / f"drawn/{seed}.json").write_text(json.dumps(content))
    labels = np.repeat(np.uint8([0, 1, 2]), [34, 20, 10]) * np.ones((48, 1), np.uint8)
    save(tmp_path / "masked/images/a.png", COLOURS[labels])
    save(tmp_path / "masked/masks/a.png", labels)
    for data in ("drawn", "masked"):
        (tmp_path / data / "dataset.yaml").write_text("classes: [background, red, green]\n")
    run("train", tmp_path / "drawn", "--out", tmp_path / "run", *QUICK)
    scores = run_json("eval", tmp_path / "run", tmp_path / "masked")
    assert [entry["pixels"] for entry in scores["classes"]] == [48 * 34, 48 * 20, 48 * 10]
