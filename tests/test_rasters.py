"""GeoTIFF and big TIFF files, written and read back by GDAL."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.features
from helpers import BY_COLOUR, COLOURS, PROGRAM, QUICK, error_of, run, run_json, save, scene
from PIL import TiffImagePlugin, TiffTags
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from rasters import UTM, write

IMAGE, LABELS = scene(0, 300, 270)
BIG = (8300, 8200)


def place(file):
    return file.crs, file.transform, [(p.row, p.col, p.x, p.y) for p in file.gcps[0]], file.gcps[1]


@pytest.mark.parametrize(
    "profile",
    [
        UTM,
        {**UTM, "tags": {"AREA_OR_POINT": "Point"}, "interleave": "band", "endianness": "big"},
        {"crs": "EPSG:4326", "transform": Affine(1e-5, 2e-6, 13, 2e-6, -1e-5, 45), "tiled": True},
        {**UTM, "crs": "+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80", "bigtiff": "yes"},
        {"crs": "EPSG:3857", "gcps": [GroundControlPoint(i, i * i, 9 * i, 7) for i in range(3)]},
    ],
)
def test_results_lie_where_the_image_does(tmp_path, profile):
    image = write(tmp_path / "a.tif", IMAGE, **profile)
    out = tmp_path / "out"
    options = ["--overlay", "--confidence", "--cutout", "--geojson", "--only", "red,green"]
    done = run("predict", BY_COLOUR, image, "--out", out, *options)
    with rasterio.open(image) as source:
        for name in ("a.overlay.tif", "a.confidence.tif", "a.cutout.tif", "a.tif"):
            with rasterio.open(out / name) as result:
                assert place(result) == place(source)
                assert (result.block_shapes[0], result.compression.name) == ((256, 256), "deflate")
                pixels = result.read(1)
        np.testing.assert_array_equal(pixels, LABELS)

        collection = json.loads((out / "a.geojson").read_text())
        shapes = [
            (f["geometry"], int(f["properties"]["class"] == "red")) for f in collection["features"]
        ]
        drawn = rasterio.features.rasterize(shapes, LABELS.shape, transform=source.transform)
        np.testing.assert_array_equal(drawn, LABELS == 1)
    named = collection.get("crs", {}).get("properties", {}).get("name")
    if "gcps" in profile:  # They lie on one line, so that they place nothing.
        assert named is None and "its GeoJSON is in pixels" in done.stderr
    else:
        assert rasterio.crs.CRS.from_string(named or "EPSG:4326") == profile["crs"]
        assert "warning" not in done.stderr


def test_a_turned_geotiff_is_refused(tmp_path):
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[274], tags[33550], tags.tagtype[33550] = 3, (0.5, 0.5, 0.0), TiffTags.DOUBLE
    image = save(tmp_path / "a.tif", IMAGE, tiffinfo=tags)
    assert "orientation tag" in error_of("predict", BY_COLOUR, image, "--out", tmp_path / "out")


def test_blocks_that_a_sparse_file_leaves_out_hold_no_data(tmp_path):
    pixels = np.full((64, 64, 3), 255, np.uint8)
    pixels[:16, :16] = COLOURS[1]
    blocks = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    image = write(tmp_path / "a.tif", pixels, nodata=255, **blocks, **UTM)
    assert image.stat().st_size < pixels.size / 4
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out")
    with rasterio.open(tmp_path / "out/a.tif") as result:
        np.testing.assert_array_equal(result.read(1), np.where(pixels.min(2) == 255, 255, 1))


def test_gaps_do_not_hide_that_samples_have_12_bits(tmp_path):
    pixels = IMAGE.astype(np.uint16) * 16
    pixels[:4] = 65535
    image = write(tmp_path / "a.tif", pixels, nodata=65535, **UTM)
    assert "nearly blank" in error_of("predict", BY_COLOUR, image, "--out", tmp_path / "out")


def test_inputs_that_fail_leave_the_others_and_earlier_tables_alone(tmp_path):
    good, loop, out = write(tmp_path / "a.tif", IMAGE, **UTM), tmp_path / "b.png", tmp_path / "out"
    loop.symlink_to(loop)
    assert "b.png" in error_of("predict", BY_COLOUR, good, loop, "--out", out, "--measure")
    areas = (out / "areas.csv").read_text()
    assert "a.tif" in areas
    (tmp_path / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    error_of("predict", BY_COLOUR, tmp_path / "cut.png", "--out", out, "--measure", "--overwrite")
    assert (out / "areas.csv").read_text() == areas


def test_areas_and_centres_are_on_the_map(tmp_path):
    labels = np.zeros((10, 20), np.uint8)
    labels[2:4, 6:12] = 1
    image = write(tmp_path / "a.tif", COLOURS[labels], **UTM)
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out", "--measure", "--only", "red")
    row = (tmp_path / "out/objects.csv").read_text().splitlines()[1]
    assert row.endswith('"red",1,12,3,400004.5,4999998.5,6,2,6,2')


@pytest.mark.parametrize("kind", ["value", "alpha", "mask"])
def test_no_data_is_left_unlabelled(tmp_path, kind):
    valid = np.indices(LABELS.shape).sum(0) > 150
    pixels = IMAGE * valid[..., None]
    pixels[-1, -1, 2] = 0  # One band alone does not make a gap.
    with_alpha = np.dstack([IMAGE, valid * np.uint8(255)])
    profile = {
        "value": {"pixels": pixels, "nodata": 0},
        "alpha": {"pixels": with_alpha, "photometric": "rgb", "alpha": "yes"},
        "mask": {"pixels": IMAGE, "valid": valid},
    }[kind]
    image = write(tmp_path / "a.tif", **profile, **UTM)
    for values in ("numbers", "data", "colours"):
        run("predict", BY_COLOUR, image, "--out", tmp_path / values, "--values", values)
        with rasterio.open(tmp_path / values / "a.tif") as result:
            np.testing.assert_array_equal(result.dataset_mask() > 0, valid)


def test_masks_of_geotiffs_are_scored_as_their_model_is(tmp_path):
    write(tmp_path / "data/images/a.tif", IMAGE, **UTM)
    write(tmp_path / "data/masks/a.tif", np.roll(LABELS, 2), **UTM)
    run("predict", BY_COLOUR, tmp_path / "data/images", "--out", tmp_path / "out", "--confidence")
    direct = run_json("eval", BY_COLOUR, tmp_path / "data")
    stored = run_json("eval", "--predictions", tmp_path / "out", tmp_path / "data")
    assert stored["classes"] == direct["classes"]


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """A data set of one big raster, which has no data in its first rows, and its labels."""
    root = tmp_path_factory.mktemp("big")
    labels = np.zeros(BIG, np.uint8)
    labels[::97, ::89] = 2
    for i in range(0, 8200, 500):
        labels[i : i + 300, (i * 7) % 8000 : 8100] = 1
    image = COLOURS[labels]
    image[..., 2] += (np.arange(BIG[1]) // 200).astype(np.uint8)
    image[:100], labels[:100] = 0, 255
    options = {**UTM, "compress": "zstd", "zstd_level": 1}
    write(root / "images/a.tif", image, nodata=0, tiled=True, **options)
    write(root / "masks/a.tif", labels, **options)
    return root, labels


def test_a_big_raster_is_never_held_whole(big, tmp_path):
    root, labels = big
    command = [PROGRAM, "predict", BY_COLOUR, root / "images", "--out", tmp_path, "--memory", "99"]
    with subprocess.Popen([*command, "--progress", "json"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGKILL)
    assert list(tmp_path.iterdir()) == []

    # A child's peak would count this process's memory, from before it replaced itself.
    with subprocess.Popen([*command, "--progress", "json"], stderr=subprocess.PIPE) as process:
        peaks = [peak_bytes(process.pid) for _ in process.stderr]
    assert process.returncode == 0
    assert 0 < max(peaks) < 3 * labels.size or "ASAN_OPTIONS" in os.environ
    with rasterio.open(tmp_path / "a.tif") as result:
        assert (result.transform, result.nodata) == (UTM["transform"], 255)
        assert np.array_equal(result.read(1), labels)
    scores = run_json("eval", "--predictions", tmp_path, root)
    assert (scores["images"], scores["miou"]) == (81, 1)


def peak_bytes(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


def test_training_takes_a_big_raster_as_windows(big, tmp_path):
    root, labels = big
    report = run_json("check", root)
    assert report["splits"] == {"all": 81}
    assert [c["pixels"] for c in report["classes"]] == [np.sum(labels == c) for c in range(3)]
    run("train", root, "--out", tmp_path, *QUICK, "--scale", 0.125)
    scores = run_json("eval", tmp_path, root)
    assert scores["images"] < 30 and scores["training_images"] == 0


def test_dark_windows_of_16_bits_stay_dark(tmp_path):
    pixels = np.zeros((*BIG, 3), np.uint16)
    pixels[:, :2000], pixels[:, 2000:] = COLOURS[1], COLOURS[2] * np.uint16(257)
    options = {"compress": "zstd", "zstd_level": 1, "tiled": True, **UTM}
    write(tmp_path / "images/a.tif", pixels, **options)
    write(tmp_path / "masks/a.tif", 2 * (pixels[..., 0] > 255).astype(np.uint8), **options)
    assert run_json("eval", BY_COLOUR, tmp_path)["pixel_accuracy"] == 1


def test_a_truncated_raster_gives_no_result(big, tmp_path):
    whole = (big[0] / "images/a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(whole[: len(whole) // 8])
    command = ["predict", BY_COLOUR, tmp_path / "a.tif", "--out", tmp_path / "out"]
    assert "a.tif: is corrupt or truncated" in error_of(*command)
    assert list((tmp_path / "out").glob("*")) == []
