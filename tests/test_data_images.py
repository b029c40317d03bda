"""Image formats. `check` tells of two files with the same pixels, an exact comparison."""

import struct

import numpy as np
import pytest
from helpers import (
    BY_COLOUR,
    QUICK,
    agreement,
    decode_alike,
    error_of,
    make_pairs,
    messages,
    read,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image, ImageOps


def write_tiff(path, bands, planar=False, tile=None, alpha=False, no_data=None):
    """An uncompressed TIFF of any sample type, as one strip or in square tiles."""
    height, width, count = bands.shape
    rows, columns = (tile, tile) if tile else (height, width)
    padded = np.pad(bands, ((0, -height % rows), (0, -width % columns), (0, 0)))
    blocks = [
        plane[y : y + rows, x : x + columns].tobytes()
        for plane in (np.moveaxis(padded, 2, 0) if planar else [padded])
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    starts, lengths = [8 + i * len(blocks[0]) for i in range(len(blocks))], list(map(len, blocks))
    tags = {
        256: [width],
        257: [height],
        258: [8 * bands.itemsize] * count,
        262: [2 if alpha else 1],
    }
    tags |= {277: [count], 284: [1 + planar], 339: ["uif".index(bands.dtype.kind) + 1] * count}
    tags |= (
        {322: [tile], 323: [tile], 324: starts, 325: lengths}
        if tile
        else {273: starts, 279: lengths}
    )
    tags |= {338: [2]} if alpha else {}
    tags |= {42113: f"{no_data}\0".encode()} if no_data else {}
    body, directory = b"".join(blocks), struct.pack("<H", len(tags))
    for tag, values in sorted(tags.items()):
        text = isinstance(values, bytes)
        data = values if text else struct.pack(f"<{len(values)}I", *values)
        place = data if len(data) <= 4 else struct.pack("<I", 8 + len(body))
        directory += struct.pack("<HHI4s", tag, 2 if text else 4, len(values), place)
        body += data
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory + bytes(4))
    return path


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        *[
            (mode, "a.tif", {"compression": "tiff_lzw"})
            for mode in ["1", "L", "LA", "P", "RGBA", "CMYK"]
        ],
        ("1", "a.tif", {"compression": "group4"}),
        ("RGB", "a.tif", {"compression": "jpeg"}),
        ("YCbCr", "a.tif", {"compression": "jpeg"}),
        ("P", "a.gif", {}),
        ("P", "a.bmp", {}),
        ("L", "a.pgm", {}),
        ("RGBA", "a.webp", {"lossless": True}),
        *[("RGB", f"a.{kind}", {"orientation": n}) for kind in ["tif", "webp"] for n in (3, 5, 6)],
    ],
)
def test_files_decode_as_in_pillow(tmp_path, mode, name, options):
    if "orientation" in options:
        exif = Image.Exif()
        exif[0x0112] = options["orientation"]
        options = {"exif": exif}
    Image.fromarray(scene(0)[0]).convert(mode).save(tmp_path / name, **options)
    with (tmp_path / name).open("rb") as file:
        expected = np.array(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))
    assert decode_alike(tmp_path / name, expected, tmp_path / "same")
    expected[0, 0, 0] ^= 1
    assert not decode_alike(tmp_path / name, expected, tmp_path / "other")


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.int32, np.float16, np.float64])
def test_wide_samples_keep_their_values(tmp_path, dtype):
    grey = (
        np.random.default_rng(0)
        .uniform(0 if dtype == np.uint16 else -900, 30000, (37, 41))
        .astype(dtype)
    )
    file = write_tiff(tmp_path / "a.tif", grey[..., None], tile=16)
    assert decode_alike(
        file, grey if dtype == np.uint16 else grey.astype(np.float32), tmp_path / "data"
    )


def test_bands_are_the_same_in_planes_and_tiles(tmp_path):
    bands = np.random.default_rng(0).integers(0, 4000, (48, 64, 6), np.uint16)
    make_pairs(tmp_path / "masks", range(4), "../unused/{}.png", "{}.png")
    for i in range(4):
        write_tiff(tmp_path / f"images/{i}.tif", bands, planar=i % 2 == 1, tile=[None, 32][i // 2])
    (tmp_path / "dataset.yaml").write_text("exclude: unused")
    assert run_json("check", tmp_path)["image_format"] == "16-bit or float with 6 bands"
    assert messages(tmp_path).count("is the same picture as") == 3


def test_a_truncated_tiff_is_an_error(tmp_path):
    make_pairs(tmp_path, images="images/{}.tif")
    file = tmp_path / "images/0.tif"
    file.write_bytes(file.read_bytes()[:-500])
    assert "0.tif: is corrupt or truncated" in messages(tmp_path, status=1)


@pytest.mark.parametrize("kind", ["16-bit", "float", "6 bands", "infrared"])
def test_training_learns_what_only_the_full_data_shows(tmp_path, kind):
    """The objects differ by less than an 8-bit step, or only in the last band."""
    for seed in range(10):
        objects = scene(seed)[1] > 0
        noise = np.random.default_rng(seed).integers(0, 20, (48, 64, 6))
        signal = noise + np.dstack([0 * objects] * 5 + [60 * objects])
        file = tmp_path / f"data/images/{seed}.tif"
        if kind == "16-bit":
            save(file.with_suffix(".png"), (signal[..., 5] + 30000).astype(np.uint16))
        elif kind == "float":
            heights = (signal[..., 5:] * 1e-4 - 3).astype(np.float32)
            heights[0, :4], heights[1, :4] = np.nan, -9999
            write_tiff(file, heights, no_data=-9999)
        else:
            infrared = kind == "infrared"
            write_tiff(file, signal[..., 2 * infrared :].astype(np.uint8), alpha=infrared)
        save(tmp_path / f"data/masks/{seed}.png", objects)
    options = ["--weights", "none", "--iters", 40, "--batch", 2, "--threads", 1]
    result = run_json("train", tmp_path / "data", "--out", tmp_path / "run", *options)
    assert result["best_miou"] > 0.8
    run(
        "predict",
        tmp_path / "run",
        tmp_path / "data/images",
        "--out",
        tmp_path / "out",
        "--overlay",
    )
    assert agreement(tmp_path / "out", tmp_path / "data") > 0.9
    photo = save(tmp_path / "photo.png", scene(0)[0])
    assert "photo.png: is 8-bit grey or RGB, but" in error_of(
        "predict", tmp_path / "run", photo, "--out", tmp_path / "o"
    )


def test_an_8_bit_model_takes_16_bit_images_that_use_their_range(trained, tmp_path):
    grey = scene(0)[0][..., 0]
    save(tmp_path / "in/narrow.png", grey)
    save(tmp_path / "in/wide.png", grey.astype(np.uint16) * 257)
    save(tmp_path / "in/dim.png", grey.astype(np.uint16) * 16)
    error = error_of("predict", trained.run, tmp_path / "in", "--out", tmp_path, "--probabilities")
    assert "dim.png: has 16-bit samples that reach only" in error
    np.testing.assert_array_equal(np.load(tmp_path / "wide.npy"), np.load(tmp_path / "narrow.npy"))


def test_images_of_different_kinds_stop_training(tmp_path):
    make_pairs(tmp_path / "data", images="images/{}.tif")
    write_tiff(tmp_path / "data/images/0.tif", np.zeros((48, 64, 5), np.uint8))
    assert "0.tif: is 8-bit with 5 bands" in error_of(
        "train", tmp_path / "data", "--out", tmp_path / "run", *QUICK
    )


def test_pages_of_any_size_are_predicted(tmp_path):
    scenes = [scene(0), scene(1, 40, 30), scene(2, 70, 90)]
    first, *rest = (Image.fromarray(image) for image, _ in scenes)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    run("predict", BY_COLOUR, tmp_path / "a.tif", "--out", tmp_path / "out")
    for page, (_, labels) in enumerate(scenes, 1):
        np.testing.assert_array_equal(read(tmp_path / f"out/a-{page:04}.png"), labels)
    command = ["predict", BY_COLOUR, tmp_path / "a.tif", "--out", tmp_path / "more", "--labelme"]
    assert "is a stack" in error_of(*command)


def test_a_stack_is_predicted_page_by_page(trained, tmp_path):
    first, *rest = (Image.open(trained.data / f"images/{seed}.png") for seed in (0, 15))
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    run(
        "predict",
        trained.run,
        tmp_path / "stack.tif",
        trained.data / "images/15.png",
        "--out",
        tmp_path / "out",
    )
    np.testing.assert_array_equal(
        read(tmp_path / "out/stack-0002.png"), read(tmp_path / "out/15.png")
    )
