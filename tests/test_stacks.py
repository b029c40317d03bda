"""Files with several planes or frames. tifffile and Pillow write them."""

import numpy as np
import pytest
import tifffile
from helpers import BY_COLOUR, error_of, read, run, run_json, save, scene
from PIL import Image

IMAGES, LABELS = map(np.stack, zip(*map(scene, range(6)), strict=True))
ZCYX = np.moveaxis(IMAGES, 3, 1)
GRAY = {"photometric": "minisblack"}


def predict_masks(file):
    output_directory = file.parent / "out"
    run("predict", BY_COLOUR, file, "--out", output_directory)
    return np.stack([read(mask) for mask in sorted(output_directory.iterdir())])


@pytest.mark.parametrize(
    ("planes", "axes", "options"),
    [
        (ZCYX, "ZCYX", {"imagej": True}),
        (ZCYX, "ZCYX", {"imagej": True, "truncate": True}),
        (ZCYX * np.uint16(257), "ZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        (ZCYX.reshape(2, 3, 3, 48, 64), "TZCYX", {"imagej": True}),
        (IMAGES, "ZYXS", {"imagej": True, "truncate": True}),
        (ZCYX, "ZCYX", {"ome": True, "compression": "zlib", **GRAY}),
        (ZCYX.swapaxes(0, 1), "CZYX", {"ome": True, "bigtiff": True, "byteorder": ">", **GRAY}),
        (ZCYX.reshape(2, 3, 3, 48, 64).swapaxes(1, 2), "TCZYX", {"ome": True, **GRAY}),
        (IMAGES, "ZYXS", {"ome": True, "bigtiff": True}),
        (ZCYX.swapaxes(0, 1), "CZYX", GRAY),
        (IMAGES, "ZYXS", {"truncate": True}),
    ],
)
def test_each_slice_is_predicted_with_its_channels(tmp_path, planes, axes, options):
    tifffile.imwrite(tmp_path / "a.tif", planes, metadata={"axes": axes}, **options)
    np.testing.assert_array_equal(predict_masks(tmp_path / "a.tif"), LABELS)


def test_each_series_of_an_ome_file_is_an_image(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for channels in ZCYX:
            writer.write(channels, metadata={"axes": "CYX"}, **GRAY)
    np.testing.assert_array_equal(predict_masks(tmp_path / "a.ome.tif"), LABELS)


def write_ome_planes(file, planes, tiff_data):
    description = (
        '<ome:OME xmlns:ome="x" UUID="here"><ome:Image><ome:Pixels DimensionOrder="XYZCT" '
        f'SizeC="3" SizeZ="1" SizeT="1">{tiff_data}</ome:Pixels></ome:Image></ome:OME>'
    )
    tifffile.imwrite(file, planes, description=description, metadata=None, **GRAY)
    return file


def test_ome_metadata_gives_the_order_of_the_channels(tmp_path):
    tiff_data = "".join(
        f'<ome:TiffData IFD="{2 - c}" FirstC="{c}"><ome:UUID>here</ome:UUID></ome:TiffData>'
        for c in range(3)
    )
    file = write_ome_planes(tmp_path / "a.tif", ZCYX[0, ::-1], tiff_data)
    np.testing.assert_array_equal(predict_masks(file), LABELS[:1])


def test_missing_planes_are_an_error(tmp_path):
    ome = write_ome_planes(tmp_path / "a.tif", ZCYX[0, :2], '<ome:TiffData PlaneCount="3"/>')
    assert "lists 3 planes, but it holds 2" in error_of(
        "predict", BY_COLOUR, ome, "--out", tmp_path / "out"
    )
    stack = tmp_path / "b.tif"
    tifffile.imwrite(stack, IMAGES, imagej=True, truncate=True, metadata={"axes": "ZYXS"})
    stack.write_bytes(stack.read_bytes()[:-1000])
    assert "declares 6 planes, but holds 5" in error_of(
        "predict", BY_COLOUR, stack, "--out", tmp_path / "out"
    )


def test_a_slice_that_kept_the_description_of_its_stack_is_one_image(tmp_path):
    file = save(tmp_path / "a.tif", IMAGES[0], description="ImageJ=1.54\nimages=6\nslices=6\n")
    np.testing.assert_array_equal(predict_masks(file), LABELS[:1])


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True, **GRAY}])
def test_channels_share_one_mask(tmp_path, options):
    (tmp_path / "images").mkdir()
    for i, labels in enumerate(LABELS):
        channels = np.random.default_rng(i).integers(0, 4000, (5, 48, 64), np.uint16)
        tifffile.imwrite(
            tmp_path / f"images/{i}.tif", channels, metadata={"axes": "CYX"}, **options
        )
        save(tmp_path / f"masks/{i}.png", labels)
    report = run_json("check", tmp_path)
    assert report["image_format"] == "16-bit or float with 5 bands"
    assert [c["pixels"] for c in report["classes"]] == np.bincount(LABELS.ravel()).tolist()


@pytest.mark.parametrize("extension", ["gif", "png", "webp"])
def test_an_animation_is_refused_and_a_single_frame_is_not(tmp_path, extension):
    first, *others = map(Image.fromarray, IMAGES[:3])
    animation, still = tmp_path / f"a.{extension}", tmp_path / f"b.{extension}"
    first.save(animation, save_all=True, append_images=others, lossless=True)
    assert f"a.{extension}: is an animation" in error_of(
        "predict", BY_COLOUR, animation, "--out", tmp_path / "none"
    )
    first.save(still, save_all=True, lossless=True)
    np.testing.assert_array_equal(predict_masks(still), LABELS[:1])
