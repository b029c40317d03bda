"""Pixels without data, in statistics, the loss, scores and predictions."""

import json
import struct

import numpy as np
import pytest
import rasterio
from helpers import BY_COLOUR, COLOURS, QUICK, messages, read, run, run_json, save, scene
from rasters import UTM, write, write_sidecar

VALID = np.indices((48, 64)).sum(0) > 30


def write_no_data_sidecar(image, values):
    bands = "".join(
        f'<PAMRasterBand band="{i + 1}"><NoDataValue>{value}</NoDataValue></PAMRasterBand>'
        for i, value in enumerate(values)
    )
    write_sidecar(image, ".aux.xml", f"<PAMDataset>{bands}</PAMDataset>")


def write_with_gap(path, pixels, kind, fill):
    """Writes `pixels` with `fill` outside VALID, which the file declares as `kind` says."""
    pixels = np.where(VALID[..., None], np.atleast_3d(pixels), fill).astype(pixels.dtype)
    band_count = pixels.shape[2]
    if kind == "no_data":
        return write(path, pixels, nodata=fill, **UTM)
    if kind in ("mask_band", "mask_file"):
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "mask_band"):
            return write(path, pixels, valid=VALID, **UTM)
    if kind.startswith("alpha"):
        index = band_count if kind == "alpha" else 1
        pixels = np.insert(pixels, index, VALID * 255, axis=2)
        return write(path, pixels, alpha_band=index, **UTM)
    write(path, pixels, **UTM)
    if kind == "aux_xml":
        write_no_data_sidecar(path, np.broadcast_to(fill, band_count))
    return path


def read_preprocessing(model):
    with model.open("rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
    return json.loads(header["__metadata__"]["fcnseg.model"])["preprocessing"]


def get_counts(data):
    report = run_json("check", data)
    return [entry["pixels"] for entry in report["classes"]], report["ignored_pixels"]


@pytest.mark.parametrize(
    "dtype, band_count, kind, fill",
    [
        (np.uint8, 3, "no_data", 255),
        (np.uint8, 3, "alpha", 7),
        (np.uint8, 3, "aux_xml", [1, 2, 3]),
        (np.uint8, 2, "alpha", 7),
        (np.uint16, 1, "no_data", 0),
        (np.uint16, 1, "alpha", 9),
        (np.uint16, 3, "aux_xml", 9999),
        (np.uint16, 3, "mask_band", 9),
        (np.uint16, 4, "mask_file", 9),
        (np.uint16, 5, "alpha_second", 9),
        (np.int16, 3, "no_data", -32768),
        (np.uint32, 1, "no_data", 2**32 - 1),
        (np.float32, 3, "undeclared", np.nan),
        (np.float32, 7, "alpha", 0),
        (np.float64, 2, "no_data", np.finfo(np.float64).min),
    ],
)
def test_check_ignores_invalid_pixels(tmp_path, dtype, band_count, kind, fill):
    expected = np.zeros(3, int)
    for seed in range(2):
        image, labels = scene(seed)
        pixels = image[..., np.arange(band_count) % 3].astype(dtype)
        write_with_gap(tmp_path / f"images/{seed}.tif", pixels, kind, fill)
        save(tmp_path / f"masks/{seed}.png", labels)
        expected += np.bincount(labels[VALID], minlength=3)
    assert get_counts(tmp_path) == (expected.tolist(), 2 * np.sum(~VALID))


@pytest.mark.parametrize("kind", ["mask_band", "mask_file", "alpha"])
def test_invalid_pixels_of_a_mask_are_ignored_whatever_they_hold(tmp_path, kind):
    image, labels = scene(0)
    save(tmp_path / "images/a.png", image)
    write_with_gap(tmp_path / "masks/a.tif", labels, kind, 77)
    assert get_counts(tmp_path) == (np.bincount(labels[VALID]).tolist(), np.sum(~VALID))

    save(tmp_path / "images/b.png", scene(1)[0])
    write(tmp_path / "masks/b.tif", np.full_like(labels, 77), valid=np.zeros_like(VALID), **UTM)
    assert get_counts(tmp_path)[1] == np.sum(~VALID) + VALID.size


@pytest.mark.parametrize("kind, band_count", [("no_data", 3), ("alpha", 5)])
def test_fill_values_reach_neither_statistics_nor_the_network(tmp_path, kind, band_count):
    samples = []
    for seed in range(3):
        image, labels = scene(seed)
        pixels = image[..., np.arange(band_count) % 3] * np.uint16(4)
        samples.append(pixels[VALID])
        for name, fill in (("high", 65535), ("low", 0)):
            write_with_gap(tmp_path / f"{name}/images/{seed}.tif", pixels, kind, fill)
            save(tmp_path / f"{name}/masks/{seed}.png", labels)
    samples.pop()
    lists = {"train.txt": "0\n1\n", "val.txt": "2\n"}
    for name, text in lists.items():
        (tmp_path / "high" / name).write_text(text)
    run("train", tmp_path / "high", "--out", tmp_path / "run", *QUICK)
    preprocessing = read_preprocessing(tmp_path / "run/model.safetensors")
    np.testing.assert_allclose(preprocessing["mean"], np.vstack(samples).mean(0), rtol=1e-5)
    np.testing.assert_allclose(preprocessing["deviation"], np.vstack(samples).std(0), rtol=1e-5)

    for name in ("high", "low"):
        options = ["--out", tmp_path / f"{name}-out", "--probabilities"]
        run("predict", tmp_path / "run", tmp_path / name / "images", *options)
    np.testing.assert_array_equal(*(np.load(tmp_path / f"{n}-out/0.npy") for n in ("high", "low")))
    with rasterio.open(tmp_path / "high-out/0.tif") as result:
        np.testing.assert_array_equal(result.dataset_mask() > 0, VALID)

    direct = run_json("eval", tmp_path / "run", tmp_path / "high", "--split", "all")
    options = ["--predictions", tmp_path / "high-out", "--split", "all"]
    assert run_json("eval", *options, tmp_path / "high")["classes"] == direct["classes"]


@pytest.mark.parametrize("values", ["numbers", "colours"])
def test_labels_under_invalid_pixels_are_not_scored(tmp_path, values):
    labels = scene(0)[1]
    write_with_gap(tmp_path / "data/images/a.tif", COLOURS[labels], "no_data", 0)
    save(tmp_path / "data/masks/a.png", np.where(VALID, labels, 2).astype(np.uint8))
    options = ["--out", tmp_path / "out", "--values", values]
    run("predict", BY_COLOUR, tmp_path / "data/images", *options)
    assert run_json("eval", BY_COLOUR, tmp_path / "data")["miou"] == 1
    assert run_json("eval", "--predictions", tmp_path / "out", tmp_path / "data")["miou"] == 1


@pytest.mark.parametrize("kind", ["no_data", "aux_xml", "mask_band", "mask_file", "alpha"])
def test_every_result_has_the_valid_pixels_that_gdal_finds_in_the_image(tmp_path, kind):
    image = write_with_gap(tmp_path / "a.tif", scene(0)[0], kind, 0)
    options = ["--overlay", "--confidence", "--cutout", "--only", "grey,red,green"]
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out", *options)
    for path in (image, *(tmp_path / "out").iterdir()):
        with rasterio.open(path) as file:
            np.testing.assert_array_equal(file.dataset_mask() > 0, VALID, path.name)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_no_data_is_unlabeled_without_georeferencing_too(tmp_path):
    labels = scene(0)[1]
    image = write(tmp_path / "a.tif", COLOURS[labels] * VALID[..., None], nodata=0)
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out", "--overlay")
    np.testing.assert_array_equal(read(tmp_path / "out/a.png"), np.where(VALID, labels, 255))


@pytest.mark.parametrize(
    "values", [[0, 255, 255], [0, 1, 2], [[0, 0, 0], [0, 0, 255], [0, 255, 0]]]
)
def test_alpha_that_shows_only_objects_may_hide_the_background(tmp_path, values):
    counts = np.zeros(3, int)
    for seed in range(3):
        image, labels = scene(seed)
        bands = np.dstack([np.uint8(values)[labels], np.uint8(255) * (labels > 0)])
        write(tmp_path / f"masks/{seed}.tif", bands, alpha_band=bands.shape[2] - 1, **UTM)
        save(tmp_path / f"images/{seed}.png", image)
        counts += np.bincount(labels.ravel())
    if values[1] == values[2]:
        assert get_counts(tmp_path) == ([counts[0], counts[1:].sum()], 0)
        return
    readings = messages(tmp_path, status=1).split("# Reading")[1:]
    expected = [(counts[1:].tolist(), counts[0]), (counts.tolist(), 0)]
    for reading, result in zip(readings, expected, strict=True):
        (tmp_path / "dataset.yaml").write_text("#" + reading)
        assert get_counts(tmp_path) == result


def test_infrared_that_is_called_alpha_marks_no_gap(tmp_path):
    for seed in range(3):
        image, labels = scene(seed)
        infrared = image[..., 0] * (~VALID if seed == 0 else VALID)  # The first is mostly water.
        write(tmp_path / f"images/{seed}.tif", np.dstack([image, infrared]), alpha_band=3, **UTM)
        save(tmp_path / f"masks/{seed}.png", labels)
    assert get_counts(tmp_path)[1] == 0
