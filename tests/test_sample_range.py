"""Images on another scale than the model's are converted exactly, or refused."""

import numpy as np
import pytest
import tifffile
from helpers import BY_COLOUR, QUICK, error_of, messages, read, run, run_json, save, scene

IMAGE, LABELS = scene(0)
NOISE = np.random.default_rng(0).random(IMAGE.shape)


def convert_to_depth(bit_count):
    return ((IMAGE + NOISE) * 2 ** (bit_count - 8)).astype(np.uint16)


def set_hot_pixels(image, index):
    image[index] = 60000
    return image


def write_pairs(directory, convert, count=5):
    """`convert` takes an image's index and its 8-bit gray samples."""
    (directory / "images").mkdir(parents=True)
    for index in range(count):
        image, labels = scene(index)
        tifffile.imwrite(directory / f"images/{index}.tif", convert(index, image[..., 0]))
        save(directory / f"masks/{index}.png", labels)
    return directory


@pytest.mark.parametrize("image", [convert_to_depth(8), convert_to_depth(16)])
def test_an_8_bit_model_takes_full_range_and_8_bit_values(tmp_path, image):
    tifffile.imwrite(tmp_path / "a.tif", image)
    run("predict", BY_COLOUR, tmp_path / "a.tif", "--out", tmp_path)
    np.testing.assert_array_equal(read(tmp_path / "a.png"), LABELS)


@pytest.mark.parametrize(
    "image",
    [
        *map(convert_to_depth, (10, 12, 13, 14)),
        set_hot_pixels(convert_to_depth(12), np.s_[5, 5]),
        set_hot_pixels(convert_to_depth(12), np.s_[:, 7]),
        set_hot_pixels(convert_to_depth(8), np.s_[3:5, 3:5]),
        convert_to_depth(10) + np.uint16(30000),
    ],
)
def test_predict_and_eval_refuse_what_would_be_blank_in_8_bits(tmp_path, image):
    (tmp_path / "images").mkdir()
    tifffile.imwrite(tmp_path / "images/a.tif", image)
    save(tmp_path / "masks/a.png", LABELS)
    expected = f"a.tif: has 16-bit samples that reach only from {image.min()} to {image.max()}"
    assert expected in error_of("eval", BY_COLOUR, tmp_path)
    assert expected in error_of(
        "predict", BY_COLOUR, tmp_path / "images", "--out", tmp_path / "out"
    )
    assert not (tmp_path / "out/a.png").exists()


def test_most_images_decide_the_depth(tmp_path):
    wide = write_pairs(tmp_path / "wide", lambda i, gray: gray * np.uint16(257) if i else gray)
    assert "0.tif: has 8-bit samples, but 4 of the 5" in messages(wide, status=1)
    narrow = write_pairs(tmp_path / "narrow", lambda i, gray: gray if i else gray * np.uint16(257))
    assert run_json("check", narrow)["image_format"] == "8-bit grey or RGB"


def test_an_image_on_another_scale_than_the_others_is_an_error(tmp_path):
    write_pairs(tmp_path, lambda i, gray: gray * np.uint16(64) if i else gray / np.float32(255))
    errors = messages(tmp_path, status=1)
    assert "0.tif: has samples from" in errors
    assert errors.count("on another scale") == 1


@pytest.fixture(scope="module")
def model_of_12_bits(tmp_path_factory):
    root = tmp_path_factory.mktemp("12_bits")
    data = write_pairs(root / "data", lambda _, gray: gray * np.uint16(16))
    run("train", data, "--out", root / "run", *QUICK)
    return root / "run"


@pytest.mark.parametrize(
    ("factor", "status"),
    [(np.float32(1 / 255), 1), (np.uint16(1), 1), (np.uint16(257), 1), (np.uint16(24), 0)],
)
def test_predict_and_eval_check_the_scale_alike(model_of_12_bits, tmp_path, factor, status):
    data = write_pairs(tmp_path / "data", lambda _, gray: gray * factor, count=2)
    for command in (
        ["eval", model_of_12_bits, data],
        ["predict", model_of_12_bits, data / "images", "--out", tmp_path / "out"],
    ):
        assert ("on another scale" in run(*command, status=status).stderr) == bool(status)
