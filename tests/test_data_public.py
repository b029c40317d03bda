"""Real files, if FCNSEG_DATA names a folder of them. They are not part of the project."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import agreement, decode_alike, read, run_json
from PIL import Image, ImageOps

DATA = Path(os.environ.get("FCNSEG_DATA", ""))
pytestmark = pytest.mark.skipif("FCNSEG_DATA" not in os.environ, reason="FCNSEG_DATA is not set")


def listed_in_voc(file):
    lists = file.parent.parent / "ImageSets/Segmentation"
    return any(file.stem in (lists / f"{split}.txt").read_text() for split in ("train", "val"))


def colour_codes(mask):
    return mask.astype(np.int64) @ [1 << 16, 1 << 8, 1]


@pytest.mark.parametrize(
    ("folder", "masks", "void"),
    [
        ("camvid", "*annot/*.png", 11),
        ("voc", "**/SegmentationClass/*.png", 255),
        ("bag", "bag_data_msk/*.jpg", None),
        ("layouts/ade20k", "**/annotations/*/*.png", 0),
        ("layouts/cityscapes", "**/*labelTrainIds.png", 255),
        ("layouts/camvid-colour", "*/*_L.png", 0),
        ("layouts/roboflow", "*/*_mask.png", None),
    ],
)
def test_pixel_counts_equal_numpys(folder, masks, void):
    counts = {}
    for file in (DATA / folder).glob(masks):
        if folder == "voc" and not listed_in_voc(file):
            continue
        mask = read(file)
        if folder == "bag":
            mask = 255 * (np.atleast_3d(mask).mean(2) >= 127.5)
        values = colour_codes(mask) if mask.ndim == 3 else mask
        for value, count in zip(*np.unique(values, return_counts=True), strict=True):
            counts[int(value)] = counts.get(int(value), 0) + int(count)

    report = run_json("check", DATA / folder)
    assert report["ignored_pixels"] == counts.pop(void, 0)
    found = [entry for entry in report["classes"] if entry["pixels"]]
    # A grey colour is shown as its level.
    grey = 0x010101 if folder.endswith("colour") else 1
    texts = [entry["mask_values"] for entry in found]
    values = [int(text[1:], 16) if text[0] == "#" else grey * int(text) for text in texts]
    assert dict(zip(values, (entry["pixels"] for entry in found), strict=True)) == counts


def test_grays_that_differ_by_one_with_stray_pixels():
    masks = [np.atleast_3d(read(file))[..., 0] for file in (DATA / "axons/masks").iterdir()]
    counts = sum(np.bincount(mask.ravel(), minlength=256) for mask in masks)
    expected = [counts[0], counts[127] + counts[128], counts[255]]
    report = run_json("check", DATA / "axons")
    assert [entry["pixels"] for entry in report["classes"]] == expected
    assert report["ignored_pixels"] == counts.sum() - sum(expected)


def test_labelme_files_match_its_own_rendering():
    assert agreement(DATA / "layouts/labelme-expected", DATA / "layouts/labelme") >= 0.999


def test_8_bit_files_decode_as_in_pillow(tmp_path):
    compared = 0
    for file in (DATA / "formats").glob("*/*"):
        if "16" in file.stem or (file.parent.name == "geotiff" and file.stem != "lc"):
            continue
        expected = np.array(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))
        assert decode_alike(file, expected, tmp_path / file.name), file
        compared += 1
    assert compared > 0
