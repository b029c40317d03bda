"""Public data sets' and tools' layouts, rebuilt in miniature and seen through `check`."""

import re

import numpy as np
import pytest
from helpers import (
    as_values,
    error_of,
    make_pairs,
    messages,
    named_pixels,
    pixels,
    run_json,
    save,
    scene,
)
from PIL import Image

BINARY = as_values([0, 255, 255])


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("Original/{}.tif", "Ground Truth/{}.tif"),
        ("PNGImages/Ped{}.png", "PedMasks/Ped{}_mask.png"),
        ("ISIC_Input/ISIC_{}.jpg", "ISIC_GroundTruth/ISIC_{}_segmentation.png"),
        ("x/{}_image.png", "x_msk/{}_L.png"),
        ("images/image_{}.png", "labels/label00{}.png"),
        ("images/{}_scene.png", "masks/{}_expert.png"),
        ("{}_sat.jpg", "{}_mask.png"),
        ("all/mask_{}_jpg.rf.ab.jpg", "all/mask_{}_jpg.rf.ab_mask.png"),
        ("patient{0}/p{0}.tif", "patient{0}/p{0}_mask.tif"),
        ("seg_data/seg_data/a/{}.png", "seg_data/seg_data/a_labels/{}.png"),
        ("Tile {0}/images/part.jpg", "Tile {0}/masks/part.png"),
        ("bridge_test/depth/{}.png", "bridge_test/masks/{}.png"),
        ("images/scan_{0}/{0}.png", "masks/scan_{0}/{0}.png"),
        ("A/{}.png", "B/{}.png"),
        ("base/{}.jpg", "base/{}.png"),
        ("images/{}.ppm", "masks/{}.jpg.png"),
    ],
)
def test_other_names(tmp_path, images, masks):
    expected = make_pairs(tmp_path, images=images, masks=masks)
    write(tmp_path / "Thumbs.db", "x")
    write(tmp_path / "__MACOSX/masks/._0.png", "x")
    report = run_json("check", tmp_path)
    assert (report["splits"], report["problems"]) == ({"all": 4}, [])
    assert [entry["pixels"] for entry in report["classes"]] == expected


def test_clutter_and_an_unlabelled_split_are_listed_as_unused(tmp_path):
    expected = make_pairs(tmp_path, range(6), "train/{}.png", "masks/{}.png")
    make_pairs(tmp_path, [0, 1], "train/{}.png", "masks_draft/{}.png", BINARY)
    for seed in range(3):
        save(tmp_path / f"test/{seed}.png", scene(20 + seed)[0])
        save(tmp_path / f"mask_overlays/{seed}.png", scene(seed)[0])
    make_pairs(tmp_path, range(30, 40), "train/aug/image_{}.png", "train/aug/mask_{}.png")
    assert pixels(tmp_path) == expected
    assert sorted(re.findall(r"(\w+): is unused", messages(tmp_path))) == [
        "aug",
        "mask_overlays",
        "masks_draft",
        "test",
    ]


@pytest.mark.parametrize(
    ("images", "first", "second"),
    [
        ("images/{}.png", "masks_a/{}.png", "masks_b/{}.png"),
        ("SPLIT/images/{}.png", "SPLIT/gt/{}.png", "SPLIT/labels/{}.png"),
        ("SPLIT/images/{}.png", "SPLIT/masks/{}_gt.png", "SPLIT/masks/{}_seg.png"),
    ],
)
def test_each_reading_of_an_ambiguous_folder_is_a_ready_yaml(tmp_path, images, first, second):
    counts = np.zeros(3, int)
    for split, seeds in {"train": [0, 1], "val": [2, 3]}.items():
        paths = [path.replace("SPLIT", split) for path in (images, first, second)]
        counts += make_pairs(tmp_path / "data", seeds, *paths[:2])
        make_pairs(tmp_path / "data", seeds, *paths[::2], as_values([0, 1, 1]))
    error = error_of("check", tmp_path / "data")
    assert "has 2 sets of masks" in error
    results = []
    for reading in re.split(r"# Reading \d", error)[1:]:
        write(tmp_path / "choice.yaml", reading)
        results.append(pixels(tmp_path / "choice.yaml"))
    assert results == [counts.tolist(), [counts[0], counts[1:].sum()]]


def voc(root, seeds, masks="SegmentationClass", stem="2007_{:06}"):
    def paint(path, labels):
        palette = None if "Aug" in masks else np.arange(768) * 7 % 256
        save(path, np.array([0, 15, 255], np.uint8)[labels], palette)

    return make_pairs(root, seeds, f"JPEGImages/{stem}.jpg", f"{masks}/{stem}.png", paint)


def test_voc_with_extra_masks_and_instance_masks(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    counts = np.add(voc(root, range(4)), voc(root, [4, 5], "SegmentationClassAug"))
    voc(root, [0, 3], "SegmentationClassAug")
    make_pairs(root, range(6), "JPEGImages/2007_{:06}.jpg", "SegmentationObject/2007_{:06}.png")
    write(root / "ImageSets/Segmentation/train.txt", "2007_000000\n2007_000001\n")
    write(root / "ImageSets/Segmentation/val.txt", "2007_000002\n2007_000003\n")
    write(root / "ImageSets/Main/train.txt", "2007_000002\n")
    assert run_json("check", tmp_path)["splits"] == {"train": 4, "val": 2}
    classes, ignored = named_pixels(tmp_path)
    assert (len(classes), classes["person"], ignored) == (21, counts[1], counts[2])

    write(root / "ImageSets/Segmentation/trainaug.txt", "2007_000002\n2007_000004\n")
    assert run_json("check", tmp_path)["splits"] == {"train": 3, "val": 2}
    assert "2007_000005.jpg: is in no split's list" in messages(tmp_path)


def test_instance_masks_are_never_class_masks(tmp_path):
    make_pairs(tmp_path, images="JPEGImages/{}.jpg", masks="SegmentationObject/{}.png")
    assert "holds no masks" in error_of("check", tmp_path)


@pytest.mark.parametrize(("name", "classes"), [("dog", 21), ("crack", 16)])
def test_voc_2007_is_told_from_other_data_by_its_objects(tmp_path, name, classes):
    voc(tmp_path / "VOC2007", range(3), stem="{:06}")
    objects = f"<object><name>person</name></object><object><name>{name}</name></object>"
    write(tmp_path / "VOC2007/Annotations/000000.xml", f"<annotation>{objects}</annotation>")
    report = run_json("check", tmp_path)
    assert (report["splits"], len(report["classes"])) == ({"all": 3}, classes)
    assert ("lacks dog, which 000000.xml lists" in messages(tmp_path)) == (name == "dog")


@pytest.mark.parametrize(
    ("images", "masks", "values", "names"),
    [
        (
            "images/training/ADE_train_{:08}.jpg",
            "annotations/training/ADE_train_{:08}.png",
            [1, 150, 0],
            ["wall", "flag"],
        ),
        (
            "leftImg8bit/train/ulm/ulm_{}_leftImg8bit.png",
            "gtFine/train/ulm/ulm_{}_gtFine_labelIds.png",
            [7, 33, 4],
            ["road", "bicycle"],
        ),
        (
            "leftImg8bit/val/ulm/ulm_{}_leftImg8bit.png",
            "gtFine/val/ulm/ulm_{}_gtFine_labelTrainIds.png",
            [0, 18, 255],
            ["road", "bicycle"],
        ),
        ("JPEGImages/{}.jpg", "Context/{}.png", [0, 59, 255], ["background", "wood"]),
        ("train/0001TP_{}.png", "trainannot/0001TP_{}.png", [0, 10, 11], ["sky", "bicyclist"]),
        (
            "Val/Rural/images_png/{}.png",
            "Val/Rural/masks_png/{}.png",
            [1, 7, 0],
            ["background", "agriculture"],
        ),
        ("images/{}.jpg", "annotations/trimaps/{}.png", [2, 1, 255], None),
    ],
)
def test_known_data_sets_name_their_classes(tmp_path, images, masks, values, names):
    counts = make_pairs(tmp_path, images=images, masks=masks, write=as_values(values))
    classes, ignored = named_pixels(tmp_path)
    assert [*(classes[name] for name in names or ["background", "pet"]), ignored] == counts


def test_pascal_context_has_its_own_lists_and_may_hold_raw_ids(tmp_path):
    voc(tmp_path, range(4))
    counts = make_pairs(
        tmp_path,
        range(4),
        "JPEGImages/2007_{:06}.jpg",
        "Context/2007_{:06}.png",
        as_values([255, 458, 2], np.uint16),
    )
    for name, seeds in {
        "train": [0],
        "val": [1],
        "train_context": [0, 1, 2],
        "val_context": [3],
    }.items():
        write(
            tmp_path / f"ImageSets/Segmentation/{name}.txt",
            "".join(f"2007_{s:06}\n" for s in seeds),
        )
    assert run_json("check", tmp_path)["splits"] == {"train": 3, "val": 1}
    classes, _ = named_pixels(tmp_path)
    assert [classes[name] for name in ("background", "wood", "aeroplane")] == counts


def test_the_first_observer_wins_over_the_field_of_view(tmp_path):
    counts = make_pairs(
        tmp_path,
        [21, 22],
        "training/images/{}_training.tif",
        "training/1st_manual/{}_manual1.gif",
        BINARY,
    )
    for split, seeds in {"training": [21, 22], "test": [1, 2, 3]}.items():
        make_pairs(
            tmp_path,
            seeds,
            f"{split}/images/{{}}_{split}.tif",
            f"{split}/mask/{{}}_{split}_mask.gif",
            as_values([255, 255, 0]),
        )
    assert run_json("check", tmp_path)["splits"] == {"train": 2}
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


def test_nnunets_names(tmp_path):
    make_pairs(tmp_path, range(3), "imagesTr/case_{}_0000.png", "labelsTr/case_{}.png")
    make_pairs(tmp_path, [7, 8], "imagesTs/case_{}_0000.png", "labelsTs/case_{}.png")
    assert run_json("check", tmp_path)["splits"] == {"train": 3, "test": 2}


def test_masks_of_single_objects_add_up(tmp_path):
    image, labels = scene(0)
    for folder, names in {
        "a": ["c/images/c", "c/masks/x", "c/masks/y"],
        "b": ["n (1)", "n (1)_mask", "n (1)_mask_1"],
    }.items():
        for name, content in zip(
            names, [image, labels == 1, (labels == 2).astype(np.uint8) * 255], strict=True
        ):
            save(tmp_path / folder / f"{name}.png", content)
        assert pixels(tmp_path / folder)[1] == np.count_nonzero(labels)


def test_stacks_are_read_page_by_page(tmp_path):
    def stack(name, pages):
        first, *rest = map(Image.fromarray, pages)
        first.save(tmp_path / name, save_all=True, append_images=rest)

    images, masks = zip(*map(scene, range(5)), strict=True)
    stack("train-volume.tif", [image[..., 0] for image in images])
    stack("train-labels.tif", masks)
    stack("test-volume.tif", images[:2])
    assert run_json("check", tmp_path)["splits"] == {"train": 5}
    assert pixels(tmp_path) == np.bincount(np.ravel(masks)).tolist()
    stack("train-labels.tif", masks[:3])
    assert "has 3 pages, but its image" in error_of("check", tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "a/p {0}.jpg b/q{1}.png\n",
        "a\\p {0}.jpg\tb\\q{1}.png\r\n\r\n",
        '"a/p {0}.jpg";"./b/q{1}.png";\r',
        "/home/x/a/p {0}.jpg, /home/x/b/q{1}.png\n",
    ],
)
def test_list_files_pair_any_names(tmp_path, line):
    expected = make_pairs(tmp_path, range(3), "a/p {}.jpg", "b/q{}0.png")
    save(tmp_path / "a/spare.jpg", scene(9)[0])
    write(
        tmp_path / "train_list.txt",
        "\ufeffimage,mask\n" + line.format(0, "00") + line.format(1, 10),
    )
    write(tmp_path / "val.txt", line.format(2, 20))
    write(tmp_path / "test.txt", "a/spare.jpg\n")
    write(tmp_path / "labels.txt", "road\ncar\nsign\n")
    assert run_json("check", tmp_path)["splits"] == {"train": 2, "val": 1}
    assert named_pixels(tmp_path)[0] == dict(zip(["road", "car", "sign"], expected, strict=True))
    assert "spare.jpg: is in no list" in messages(tmp_path)
    (tmp_path / "b/q10.png").unlink()
    assert re.search(
        r"train_list.txt: line \d: there is no .*q10.png", messages(tmp_path, status=1)
    )


@pytest.mark.parametrize(
    "text", ["000007\n000008\n", "\ufeffName;\r\n7;\r\n;\r\n8;\r\n", "000007 1 2\n000008.JPG 1 2"]
)
def test_lists_of_stems_as_people_save_them(tmp_path, text):
    make_pairs(tmp_path, [7, 8, 9], "images/{:06}.jpg", "masks/{:06}.png")
    write(tmp_path / "splits/Val.txt", text)
    report = run_json("check", tmp_path)
    assert (report["splits"], report["problems"]) == ({"train": 1, "val": 2}, [])


def test_nesting_past_the_limit_is_refused(tmp_path):
    make_pairs(tmp_path / ("a/" * 40))
    assert "more than 32 levels" in error_of("check", tmp_path)
