"""One mask directory or one mask file for each class, and the layouts that resemble them."""

import numpy as np
import pytest
import tifffile
from helpers import agreement, error_of, messages, named_pixels, pixels, run_json, save, scene

CLASSES = {"leaf": 1, "stone": 2}


def write_class_masks(root, images, masks, seeds=range(4), omitted=(), scale=255, names=CLASSES):
    """Writes a file for each class except the (seed, name) in `omitted`, and counts the pixels."""
    counts = np.zeros(3, int)
    for seed in seeds:
        image, labels = scene(seed)
        save(root / images.format(id=seed), image)
        for name, number in names.items():
            if (seed, name) in omitted:
                labels[labels == number] = 0
            else:
                mask = (labels == number).astype(np.uint8) * scale
                save(root / masks.format(id=seed, name=name), mask)
        counts += np.bincount(labels.ravel(), minlength=3)
    return dict(zip(["background", *names], counts.tolist(), strict=True))


def check_readings(data, scratch):
    """The pixel counts under each YAML file that the error for `data` prints."""
    results = []
    for reading in error_of("check", data).split("# Reading ")[1:]:
        (scratch / "choice.yaml").write_text("# " + reading)
        results.append(pixels(scratch / "choice.yaml"))
    return results


@pytest.mark.parametrize("omitted", [(), [(0, "leaf"), (1, "stone"), (2, "stone")]])
@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("images/p{id}.png", "masks/{name}/p{id}.png"),
        ("images/p{id}.png", "masks_{name}/p{id}.png"),
        ("images/p{id}.png", "{name}/masks/p{id}_mask.png"),
        ("images/p{id}.jpg", "{name}/p{id}.png"),
        ("train/images/{id}.png", "train/labels/{name}/{id}.png"),
        ("images/train/p{id}.png", "masks/{name}/train/p{id}.png"),
        ("images/p{id}.png", "masks/{name}/p{id}_{name}.png"),
        ("images/p{id}.png", "masks/p{id}_{name}.png"),
        ("p{id}.png", "p{id}_mask_{name}.png"),
        ("p{id}/images/p{id}.png", "p{id}/masks/{name}.png"),
        ("p{id}/images/p{id}.png", "p{id}/masks/p{id}_{name}_1.png"),
        ("p{id}/p{id}.png", "p{id}/masks/{name}.png"),
        ("p{id}/image.png", "p{id}/masks/mask_{name}.png"),
        ("images/p{id}.png", "masks/p{id}/{name}.png"),
    ],
)
def test_directories_and_files_name_the_classes(tmp_path, images, masks, omitted):
    expected = write_class_masks(tmp_path, images, masks, omitted=omitted)
    assert named_pixels(tmp_path) == (expected, 0)
    assert messages(tmp_path) == ""


def test_splits_that_reuse_numbers_and_lack_a_class(tmp_path):
    paths = "images/{id}.png", "masks/{name}/{id}.png"
    names = {"Ground": 1, "road sign": 2}
    train = write_class_masks(tmp_path / "train", *paths, scale=1, names=names)
    val = write_class_masks(tmp_path / "val", *paths, [0], [(0, "Ground")], names=names)
    assert run_json("check", tmp_path)["splits"] == {"train": 4, "val": 1}
    assert named_pixels(tmp_path)[0] == {name: train[name] + val[name] for name in train}


@pytest.mark.parametrize("classes", ["[soil, stone, leaf]", "{soil: 0, stone: 1, leaf: 2}"])
def test_declared_classes_order_the_directories(tmp_path, classes):
    paths = "images/{id}.png", "masks/{name}/{id}.png"
    soil, leaf, stone = write_class_masks(tmp_path, *paths, omitted=[(0, "leaf")]).values()
    (tmp_path / "dataset.yaml").write_text(f"classes: {classes}\n")
    expected = [("soil", soil), ("stone", stone), ("leaf", leaf)]
    assert list(named_pixels(tmp_path)[0].items()) == expected


def test_lossy_class_masks_are_thresholded(tmp_path):
    expected = write_class_masks(tmp_path, "images/{id}.png", "masks/{name}/{id}.jpg")
    assert named_pixels(tmp_path)[0] == expected


def test_the_smaller_mask_is_on_top_and_overlaps_are_counted(tmp_path):
    boxes = {"background": np.s_[:], "cup": np.s_[10:14, 10:15], "disc": np.s_[5:25, 5:25]}
    boxes |= {"ignore": np.s_[:11]}
    save(tmp_path / "data/images/a.png", scene(0)[0])
    for name, box in boxes.items():
        mask = np.zeros((48, 64), np.uint8)
        mask[box] = 255
        save(tmp_path / f"data/masks/{name}/a.png", mask)
    expected = np.zeros((48, 64), np.uint8)
    expected[boxes["disc"]], expected[boxes["cup"]] = 2, 1
    assert agreement(save(tmp_path / "true/a.png", expected).parent, tmp_path / "data") == 1
    assert named_pixels(tmp_path / "data")[1] == 11 * 64
    assert "a.png: has 20 pixels in the masks of several classes" in messages(tmp_path / "data")


def test_each_page_of_a_stack_has_its_own_class_masks(tmp_path):
    images, labels = map(np.array, zip(*map(scene, range(3)), strict=True))
    labels[1][labels[1] == 2] = 0
    stacks = {"images": images, "masks/leaf": labels == 1, "masks/stone": labels == 2}
    for directory, stack in stacks.items():
        (tmp_path / directory).mkdir(parents=True)
        photometric = "rgb" if directory == "images" else "minisblack"
        tifffile.imwrite(
            tmp_path / directory / "a.tif", stack.astype("u1"), photometric=photometric
        )
    assert pixels(tmp_path) == np.bincount(labels.ravel()).tolist()


@pytest.mark.parametrize("names", [("0", "1"), ("cell_1", "cell_2"), ("a", "b"), None])
def test_instances_are_united(tmp_path, names):
    counts = np.zeros(3, int)
    for seed, hashes in enumerate([("3fa9c", "bd07e"), ("e1c4b", "77adf"), ("c0ffe", "9ab3d")]):
        numbers = dict(zip(names or hashes, (1, 2), strict=True))
        paths = "p{id}/images/p{id}.png", "p{id}/masks/{name}.png"
        counts += list(write_class_masks(tmp_path, *paths, [seed], names=numbers).values())
    assert pixels(tmp_path) == [counts[0], counts[1:].sum()]


def test_directories_that_mirror_the_images_or_number_batches_are_not_classes(tmp_path):
    layouts = {
        "images/{name}/{id}.png": ["benign", "malign"],
        "images/{id}.png": ["part1", "part2"],
    }
    for index, (images, names) in enumerate(layouts.items()):
        for seed in range(4):
            image, labels = scene(seed)
            name = names[seed % 2]
            save(tmp_path / str(index) / images.format(id=seed, name=name), image)
            save(tmp_path / f"{index}/masks/{name}/{seed}.png", labels > 0)
        assert pixels(tmp_path / str(index)) == [4 * (3072 - 512), 4 * 512]


def test_directories_without_a_common_image_need_a_choice(tmp_path):
    omitted = [(0, "leaf"), (1, "stone"), (2, "stone"), (3, "stone")]
    write_class_masks(
        tmp_path / "data", "images/{id}.png", "masks/{name}/{id}.png", omitted=omitted
    )
    assert check_readings(tmp_path / "data", tmp_path) == [[11264, 768, 256], [11264, 1024]]


@pytest.mark.parametrize(
    ("images", "masks", "union"),
    [
        ("images/p{id}.png", "masks/{name}/p{id}.png", []),
        ("images/p{id}.png", "masks/p{id}_{name}.png", [[4 * 2872, 4 * 200]]),
        ("p{id}/images/p{id}.png", "p{id}/masks/{name}.png", [[4 * 2872, 4 * 200]]),
    ],
)
def test_masks_that_coincide_need_a_choice(tmp_path, images, masks, union):
    for seed in range(4):
        save(tmp_path / "data" / images.format(id=seed), scene(seed)[0])
        for name, width in {"Alice": 20, "Bob": 18}.items():
            mask = np.zeros((48, 64), np.uint8)
            mask[5:15, 5 : 5 + width] = 255
            save(tmp_path / "data" / masks.format(id=seed, name=name), mask)
    as_classes, alice, bob = [4 * 2872, 4 * 20, 4 * 180], [4 * 2872, 800], [4 * 2892, 720]
    assert check_readings(tmp_path / "data", tmp_path) == [as_classes, *union, alice, bob]
