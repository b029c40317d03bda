"""What a mask's samples mean: alpha, bit depth, inversion, no-data, levels and scribbles."""

import json
import re
import struct
import zlib

import numpy as np
import pytest
import rasterio
import tifffile
from helpers import (
    QUICK,
    as_values,
    make_pairs,
    messages,
    named_pixels,
    pixels,
    run,
    run_json,
    save,
    scene,
)
from PIL import Image, ImageDraw, ImageFilter, PngImagePlugin

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

TIFF = "masks/{}.tif"
PAINTS = np.array([[64, 32, 32], [0, 255, 102], [204, 0, 255]], np.uint8)


def write_png(path, samples, bit_depth, color_type=0):
    """Pillow writes neither gray of 2 or 4 bits nor 16-bit alpha."""
    height, width = samples.shape[:2]
    bits = samples.reshape(height, -1, 1).astype(int) >> np.arange(bit_depth)[::-1] & 1
    rows = np.pad(np.packbits(bits.reshape(height, -1), axis=1), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, bit_depth, color_type, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(
            struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
        )
    )


def write_tiff(path, samples, **profile):
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = samples.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, 1, dtype=samples.dtype, **profile
    ) as file:
        file.write(samples, 1)


def make_png_writer(values, bit_depth):
    return lambda path, labels: write_png(path, np.array(values)[labels], bit_depth)


def make_tiff_writer(values, dtype=np.uint8, **profile):
    return lambda path, labels: write_tiff(path, np.array(values, dtype)[labels], **profile)


def add_margin(write, value_index=3):
    """Gives the first row, which holds only class 0, the value at `value_index`."""

    def write_with_margin(path, labels):
        labels = labels.copy()
        labels[0] = value_index
        write(path, labels)

    return write_with_margin


def read_each_reading(data, tmp_path):
    """The counts under each YAML file that `check` prints for ambiguous data."""
    results = []
    (error,) = [
        p for p in run_json("check", data, status=1)["problems"] if p["severity"] == "error"
    ]
    for reading in re.split(r"# Reading \d", error["message"])[1:]:
        (tmp_path / "reading.yaml").write_text(reading)
        results.append(named_pixels(tmp_path / "reading.yaml"))
    return results


def get_scored_pixels(*arguments):
    return [c["pixels"] for c in run_json("eval", *arguments, "--split", "all")["classes"]]


def make_underlay(kind, seed):
    image = scene(seed)[0]
    ramp = np.broadcast_to(np.arange(64, dtype=np.uint8)[:, None] * 4, (48, 64, 1))
    return {
        "photo": image,
        "gray photo": image[..., :1],
        "blocky photo": image[::4, ::4].repeat(4, 0).repeat(4, 1),
        "ramp": ramp,
        "color ramp": np.dstack([ramp, 255 - ramp, ramp // 2]),
        "black": np.zeros_like(image),
        "white": np.full_like(image, 255),
    }[kind]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    ("kind", "erased"),
    [
        ("photo", False),
        ("photo", True),
        ("gray photo", False),
        ("gray photo", True),
        ("blocky photo", False),
        ("blocky photo", True),
        ("ramp", False),
        ("color ramp", False),
        ("black", False),
        ("white", False),
    ],
)
def test_alpha_of_128_or_more_is_foreground(tmp_path, kind, erased, dense):
    foreground_count = 0
    for seed in range(4):
        image, labels = scene(seed)
        # The last mask has no object.
        opaque = ((labels > 0) != dense) & (seed < 3)
        alpha = np.array(Image.fromarray(opaque * np.uint8(255)).filter(ImageFilter.BoxBlur(1)))
        underlay = make_underlay(kind, seed) * ((alpha > 0) | (not erased))[..., None]
        save(tmp_path / f"images/{seed}.png", image)
        save(tmp_path / f"masks/{seed}.png", np.dstack([underlay, alpha]))
        foreground_count += np.sum(alpha >= 128)
    assert pixels(tmp_path) == [4 * 48 * 64 - foreground_count, foreground_count]


@pytest.mark.parametrize("hidden", ["black", "white", "photo"])
@pytest.mark.parametrize("opacity", [255, 100])
def test_colored_classes_on_a_transparent_layer_stay_distinct(tmp_path, hidden, opacity):
    def write(path, labels):
        paints = np.array([[0, 0, 0], [0, 0, 255], [255, 255, 0]], np.uint8)
        colors = np.where(labels[..., None] > 0, paints[labels], make_underlay(hidden, 0))
        save(path, np.dstack([colors, (labels > 0) * np.uint8(opacity)]))

    assert make_pairs(tmp_path, write=write) == pixels(tmp_path)


@pytest.mark.parametrize("kind", ["photo", "black", "white"])
def test_class_numbers_in_alpha(tmp_path, kind):
    counts = make_pairs(
        tmp_path, write=lambda path, labels: save(path, np.dstack([make_underlay(kind, 0), labels]))
    )
    assert pixels(tmp_path) == counts


@pytest.mark.parametrize("kind", ["photo", "black", "white"])
def test_alpha_of_16_bits(tmp_path, kind):
    def write(path, labels):
        layer = np.dstack([make_underlay(kind, 0), (labels > 0) * 255])
        write_png(path, layer * 257, 16, color_type=6)

    counts = make_pairs(tmp_path, write=write)
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


@pytest.mark.parametrize(
    ("masks", "write"),
    [
        ("masks/{}.png", make_png_writer([0, 1, 2], 2)),
        ("masks/{}.png", make_png_writer([0, 1, 2], 4)),
        (TIFF, make_tiff_writer([0, 1, 2], nbits=2)),
        (TIFF, make_tiff_writer([0, 1, 2], nbits=3)),
        (TIFF, make_tiff_writer([0, 1, 2], nbits=4, photometric="MINISWHITE")),
        (TIFF, make_tiff_writer([0, 1, 2], photometric="MINISWHITE")),
        (TIFF, make_tiff_writer([0, 1, 2], np.uint16, photometric="MINISWHITE")),
    ],
)
def test_the_stored_sample_is_the_label(tmp_path, masks, write):
    counts = np.array(make_pairs(tmp_path, masks=masks, write=write))
    assert named_pixels(tmp_path) == ({f"class_{i}": n for i, n in enumerate(counts)}, 0)
    counts += make_pairs(tmp_path, [7])
    assert named_pixels(tmp_path) == ({f"class_{i}": n for i, n in enumerate(counts)}, 0)


def test_masks_that_each_have_the_fewest_bits_for_their_class_numbers(tmp_path):
    first = make_pairs(tmp_path, [0, 1], write=make_png_writer([0, 1, 1], 1))
    second = make_pairs(tmp_path, [2], write=make_png_writer([0, 1, 2], 2))
    assert pixels(tmp_path) == [first[0] + second[0], sum(first[1:]) + second[1], second[2]]


def test_grays_whose_bit_depth_an_optimizer_lowered(tmp_path):
    counts = np.array(make_pairs(tmp_path, [0], write=as_values([0, 85, 255])))
    counts += make_pairs(tmp_path, [1], write=make_png_writer([0, 1, 3], 2))
    counts += make_pairs(tmp_path, [2], write=make_png_writer([0, 5, 15], 4))
    binary = make_pairs(tmp_path, [3], write=make_png_writer([0, 1, 1], 1))
    counts += [binary[0], 0, sum(binary[1:])]
    expected = dict(zip(["class_0", "class_85", "class_255"], counts, strict=True))
    assert named_pixels(tmp_path) == (expected, 0)


@pytest.mark.parametrize(
    ("bit_depth", "stored", "declared"), [(4, 2, 2), (4, 2, 34), (1, 1, 1), (1, 1, 255)]
)
def test_declared_values_may_be_stored_or_displayed(tmp_path, bit_depth, stored, declared):
    counts = make_pairs(tmp_path, write=make_png_writer([0, stored, stored], bit_depth))
    (tmp_path / "dataset.yaml").write_text(f"classes: {{a: 0, b: {declared}}}")
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("kind", ["min-is-white", "1-bit", "png palette", "tiff palette", "mixed"])
def test_an_inverted_display_keeps_the_stored_foreground(tmp_path, kind, dense):
    def write(path, labels):
        stored = ((labels > 0) != dense) * np.uint8(255)
        path.parent.mkdir(exist_ok=True)
        if "palette" in kind:
            save(path, stored, palette=[[255 - index] * 3 for index in range(256)])
        elif kind == "mixed" and path.stem in "01":
            save(path, stored)
        else:
            tifffile.imwrite(path, stored > 0 if kind == "1-bit" else stored, photometric=0)

    counts = make_pairs(tmp_path, masks="masks/{}.png" if "png" in kind else TIFF, write=write)
    expected = [counts[0], sum(counts[1:])]
    assert pixels(tmp_path) == (expected[::-1] if dense else expected)


NO_DATA = [
    (np.uint8, 3),
    (np.uint8, 15),
    (np.uint8, 200),
    (np.uint8, 255),
    (np.int8, -128),
    (np.uint16, 9999),
    (np.int16, 32767),
    (np.uint32, 2**32 - 1),
    (np.int32, 2**31 - 1),
    (np.float32, 99),
    (np.float32, 0.5),
    (np.float32, np.nan),
    (np.float32, np.finfo(np.float32).max),
    (np.float64, np.finfo(np.float64).min),
]


@pytest.mark.parametrize(("dtype", "no_data"), NO_DATA)
def test_no_data_is_ignored(tmp_path, dtype, no_data):
    write = make_tiff_writer([0, 1, 2, no_data], dtype, nodata=no_data)
    counts = make_pairs(tmp_path, masks=TIFF, write=add_margin(write))
    counts[0] -= 4 * 64
    assert named_pixels(tmp_path) == ({f"class_{i}": n for i, n in enumerate(counts)}, 4 * 64)
    for file, text in [("classes.txt", "a\nb\nc"), ("dataset.yaml", "classes: [a, b, c]")]:
        (tmp_path / file).write_text(text)
        assert named_pixels(tmp_path) == (dict(zip("abc", counts, strict=True)), 4 * 64)


@pytest.mark.parametrize(
    ("values", "dtype"), [([0, 255, 128], np.uint8), ([1000, 2000, np.nan], np.float32)]
)
def test_no_data_among_gray_levels(tmp_path, values, dtype):
    write = make_tiff_writer(values, dtype, nodata=values[2])
    counts = make_pairs(tmp_path, masks=TIFF, write=write)
    assert pixels(tmp_path) == counts[:2]


@pytest.mark.parametrize(("dtype", "no_data"), [(np.uint8, 0), (np.float32, 0), *NO_DATA[1::2]])
@pytest.mark.parametrize("burned", [1, 7])
def test_no_data_around_one_value_is_background(tmp_path, dtype, no_data, burned):
    write = make_tiff_writer([no_data, burned, burned], dtype, nodata=no_data)
    counts = make_pairs(tmp_path, masks=TIFF, write=write)
    expected = {"background": counts[0], "building": sum(counts[1:])}
    assert pixels(tmp_path) == list(expected.values())
    for file, text in [
        ("classes.txt", "building"),
        ("dataset.yaml", "classes: [background, building]"),
        ("dataset.yaml", "classes: [building, background]"),
        ("dataset.yaml", f"classes: {{background: 0, building: {burned}}}"),
    ]:
        (tmp_path / file).write_text(text)
        assert named_pixels(tmp_path) == (expected, 0)


def test_no_data_that_was_copied_from_the_image_removes_no_class(tmp_path):
    counts = make_pairs(tmp_path, masks=TIFF, write=make_tiff_writer([0, 255, 255], nodata=255))
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]
    make_pairs(tmp_path, masks=TIFF, write=make_tiff_writer([255, 0, 0], nodata=0))
    assert pixels(tmp_path) == [sum(counts[1:]), counts[0]]
    for values, no_data in [([0, 1, 2], 0), ([0, 128, 255], 255), ([0, 128, 255], 0)]:
        make_pairs(tmp_path, masks=TIFF, write=make_tiff_writer(values, nodata=no_data))
        (tmp_path / "classes.txt").write_text("background\na\nb")
        assert pixels(tmp_path) == counts


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_no_data_of_zero_among_several_classes_is_ambiguous(tmp_path, dtype):
    data = tmp_path / "data"
    counts = make_pairs(data, masks=TIFF, write=make_tiff_writer([0, 1, 2], dtype, nodata=0))
    make_pairs(data, masks="other/{}.png")
    (data / "dataset.yaml").write_text("images: images\nmasks: masks\n")
    (data / "classes.txt").write_text("a\nb")
    assert read_each_reading(data, tmp_path) == [
        ({"a": counts[1], "b": counts[2]}, counts[0]),
        ({"background": counts[0], "a": counts[1], "b": counts[2]}, 0),
    ]
    (data / "dataset.yaml").write_text("images: images\nmasks: masks\nclasses: [a, b]")
    assert named_pixels(data) == ({"a": counts[1], "b": counts[2]}, counts[0])


def test_a_value_that_only_some_masks_declare_as_no_data_is_ambiguous(tmp_path):
    data = tmp_path / "data"
    counts = np.array(make_pairs(data, masks=TIFF, write=make_tiff_writer([0, 1, 2], nodata=2)))
    counts += make_pairs(data, [7])
    assert read_each_reading(data, tmp_path) == [
        ({"class_0": counts[0], "class_1": counts[1]}, counts[2]),
        ({f"class_{i}": n for i, n in enumerate(counts)}, 0),
    ]


@pytest.mark.parametrize(
    ("write", "classes"),
    [
        (make_tiff_writer([0, 1, 2], nbits=4), [0, 1, 2]),
        (make_tiff_writer([0, 1, 1], nbits=1), [0, 1, 1]),
        (make_tiff_writer([255, 0, 0], photometric="MINISWHITE"), [1, 0, 0]),
        (make_tiff_writer([0, 1, 15], nodata=15), [0, 1, 2]),
        (make_tiff_writer([np.nan, 1, 1], np.float32), [0, 1, 1]),
        (make_tiff_writer([255, 1, 1], nodata=255), [0, 1, 1]),
    ],
)
def test_training_scoring_and_predicted_data_values_agree(tmp_path, write, classes):
    data, model, output = tmp_path / "data", tmp_path / "run", tmp_path / "out"
    counts = make_pairs(data, masks=TIFF, write=write)
    expected = np.bincount(classes, counts).tolist()[: len(pixels(data))]
    run("train", data, "--out", model, "--threads", 1, *QUICK)
    run("predict", model, data / "images", "--out", output, "--values", "data")
    direct = run_json("eval", model, data, "--split", "all")
    assert [c["pixels"] for c in direct["classes"]] == expected
    stored = run_json("eval", "--predictions", output, data, "--split", "all", "--values", "data")
    assert stored["classes"] == direct["classes"]
    assert run_json("eval", "--predictions", data / "masks", data)["miou"] == 1


def test_no_data_around_one_predicted_value_is_background(tmp_path):
    make_pairs(tmp_path / "data", write=as_values([0, 1, 1]))
    for seed in range(4):
        make_tiff_writer([-9999, 1, 1], np.int16, nodata=-9999)(
            tmp_path / f"out/{seed}.tif", scene(seed)[1]
        )
    assert run_json("eval", "--predictions", tmp_path / "out", tmp_path / "data")["miou"] == 1


def test_a_white_no_data_index_is_background(tmp_path):
    def write(path, labels):
        make_tiff_writer([0, 1, 1], nodata=0, photometric="PALETTE")(path, labels)
        with rasterio.open(path, "r+") as file:
            file.write_colormap(1, {0: (255, 255, 255), 1: (0, 0, 0)})

    counts = make_pairs(tmp_path, masks=TIFF, write=write)
    assert pixels(tmp_path) == [counts[0], sum(counts[1:])]


def test_random_class_numbers_survive_every_encoding(tmp_path):
    random = np.random.default_rng(0)
    for trial in range(12):
        bit_depth = int(random.choice([2, 3, 4, 8]))
        class_count = int(random.integers(3, min(2**bit_depth, 20)))
        no_data = int(random.integers(class_count, 2**bit_depth))
        profile = {"nodata": no_data, "photometric": random.choice(["MINISBLACK", "MINISWHITE"])}
        labels = random.permutation(np.arange(48) % (class_count + 1)).reshape(6, 8)
        labels = labels.repeat(8, 0).repeat(8, 1)
        data = tmp_path / str(trial)
        save(data / "images/0.png", scene(trial)[0])
        write = make_tiff_writer([*range(class_count), no_data], nbits=bit_depth, **profile)
        write(data / "masks/0.tif", labels)
        *counts, ignored = np.bincount(labels.ravel())
        assert named_pixels(data) == ({f"class_{i}": n for i, n in enumerate(counts)}, ignored)


def test_a_model_scores_other_masks_by_their_own_encoding(trained, tmp_path):
    write = add_margin(make_tiff_writer([0, 1, 2, 9], nbits=4, nodata=9))
    counts = make_pairs(tmp_path, [50, 51], masks=TIFF, write=write)
    assert get_scored_pixels(trained.run, tmp_path) == [counts[0] - 2 * 64, *counts[1:]]


def write_tagged_predictions(directory, classes, names, values, **table):
    """Perfect predictions with a label table as model formats 1 and 2 stored it."""
    table = {"ignore": [], "reading": "numbers", "aliases": {}, "rest_is_background": False} | table
    table["classes"] = [
        {"name": name, "colour": "#000000", "values": [str(value)]}
        for name, value in zip(names, values, strict=True)
    ]
    tags = PngImagePlugin.PngInfo()
    for key, text in {"labels": json.dumps(table), "picture": "0", "use": "none"}.items():
        tags.add_text(f"fcnseg.{key}", text)
    for seed in range(4):
        as_values(classes, pnginfo=tags)(directory / f"{seed}.png", scene(seed)[1])
    return directory


@pytest.mark.parametrize(
    ("write", "classes", "values", "table"),
    [
        (make_tiff_writer([0, 1, 2], nbits=4), [0, 17, 34], range(35), {"ignore": ["255"]}),
        (make_tiff_writer([0, 1, 2], nbits=2), [0, 1, 2], [0, 85, 170], {}),
        (
            make_tiff_writer([0, 255, 255], photometric="MINISWHITE"),
            [0, 1, 1],
            [255, 0],
            {"reading": "two_level"},
        ),
        (make_tiff_writer([0, 85, 255], photometric="MINISWHITE"), [2, 1, 0], [0, 170, 255], {}),
        (make_tiff_writer([0, 1, 1], np.float32, nodata=0), [1, 0, 0], [1, 65535], {}),
    ],
)
def test_older_tables_read_masks_as_their_training_did(tmp_path, write, classes, values, table):
    make_pairs(tmp_path / "data", masks=TIFF, write=write)
    names = [f"class_{value}" for value in values]
    predictions = write_tagged_predictions(tmp_path / "out", classes, names, values, **table)
    done = run("eval", "--predictions", predictions, tmp_path / "data", "--json")
    assert json.loads(done.stdout)["pixel_accuracy"] == 1
    assert "train it again" in done.stderr


def test_an_older_table_with_duplicate_names_is_read_by_value(tmp_path):
    make_pairs(tmp_path / "data")
    names = ["background", "car", "car"]
    (tmp_path / "data/classes.txt").write_text("\n".join(names))
    predictions = write_tagged_predictions(tmp_path / "out", [0, 1, 2], names, range(3))
    assert run_json("eval", "--predictions", predictions, tmp_path / "data")["miou"] == 1


def blend_edges(colors, weight, gamma):
    """Mixes each pixel with its left neighbor, by less than half."""
    linear = (colors / 255) ** gamma
    mixed = (1 - weight) * linear + weight * np.roll(linear, 1, axis=1)
    return np.rint(255 * mixed ** (1 / gamma)).astype(np.uint8)


@pytest.mark.parametrize(("weight", "gamma"), [(0.1, 1), (0.25, 1), (0.4, 1), (0.1, 2.2)])
@pytest.mark.parametrize("paints", [PAINTS, np.array([0, 128, 255], np.uint8)])
def test_soft_edges_in_only_some_masks(tmp_path, paints, weight, gamma):
    counts = np.array(make_pairs(tmp_path, write=as_values(paints)))
    counts += make_pairs(
        tmp_path,
        [7],
        write=lambda path, labels: save(path, blend_edges(paints[labels], weight, gamma)),
    )
    assert sorted(pixels(tmp_path)) == sorted(counts)


def test_a_class_of_small_objects_among_soft_edges(tmp_path):
    def write(path, labels):
        colors = blend_edges(PAINTS[labels], 0.3, 1)
        colors[44:47, 4:7] = [255, 255, 0]
        save(path, colors)

    counts = make_pairs(tmp_path, write=write)
    assert sorted(pixels(tmp_path)) == sorted([counts[0] - 36, *counts[1:], 36])


@pytest.mark.parametrize("values", [[0, 255, 128], [[0, 0, 0], [255, 0, 0], [128, 0, 0]]])
def test_an_outline_class_is_no_soft_edge(tmp_path, values):
    expected = np.zeros(3, int)

    def write(path, labels):
        inside = (labels > 0).astype(np.uint8)
        outlined = 2 * np.array(Image.fromarray(inside).filter(ImageFilter.MaxFilter(3))) - inside
        expected[:] += np.bincount(outlined.ravel())
        as_values(values)(path, outlined)

    make_pairs(tmp_path, write=write)
    assert pixels(tmp_path) == expected[[0, 2, 1]].tolist()


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ([0, 127, 255], [0, 128, 255], np.uint8),
        ([0, 100, 255], [0, 101, 254], np.uint8),
        ([0, 32767, 65535], [0, 32768, 65535], np.uint16),
        ([[0, 0, 0], [0, 127, 0], [255, 0, 0]], [[0, 0, 0], [0, 128, 0], [254, 0, 0]], np.uint8),
    ],
)
def test_levels_that_differ_by_rounding_are_one_class(tmp_path, first, second, dtype):
    counts = np.array(make_pairs(tmp_path, write=as_values(first, dtype)))
    counts += make_pairs(tmp_path, [7], write=as_values(second, dtype))
    assert pixels(tmp_path) == counts.tolist()


def test_stray_pixels_among_levels_are_ignored(tmp_path):
    def write(path, labels):
        mask = np.array([0, 128, 255], np.uint8)[labels]
        mask[0, [3, 9, 20]] = 131, 233, 60
        save(path, mask)

    data = tmp_path / "data"
    counts = np.array(make_pairs(data, write=as_values([0, 127, 255])))
    run("train", data, "--out", tmp_path / "run", *QUICK)
    counts += np.subtract(make_pairs(data, [7], write=write), [3, 0, 0])
    assert pixels(data) == counts.tolist()
    assert get_scored_pixels(tmp_path / "run", data) == counts.tolist()
    for file, text in [
        ("_classes.csv", "0,a\n127,b\n255,c"),
        ("dataset.yaml", "classes: [a, b, c]"),
    ]:
        (data / file).write_text(text)
        assert named_pixels(data) == (dict(zip("abc", counts, strict=True)), 3)


def test_adjacent_values_that_share_masks_are_not_merged(tmp_path):
    make_pairs(tmp_path, write=as_values([0, 100, 101]))
    assert "label 101, far above" in messages(tmp_path, status=1)


def make_strokes(data, width, values=(0, 1, 2, 3), contrasts=(0, 0, 0, 0)):
    """A stroke in each of three regions. Each image shows them with its contrast."""
    counts = np.zeros(4, int)
    for seed, contrast in enumerate(contrasts):
        image, regions = scene(seed, 320, 240)
        canvas = Image.new("L", (320, 240))
        ImageDraw.Draw(canvas).line([(20, 222), (150, 230), (300, 220)], 1, width)
        for region in (1, 2):
            first, last = np.argwhere(regions == region)[[0, -1], ::-1]
            ImageDraw.Draw(canvas).line([tuple(first + 15), tuple(last - 15)], region + 1, width)
        labels = np.array(canvas)
        image = np.clip(image + contrast * (labels > 0)[..., None], 0, 255).astype(np.uint8)
        save(data / f"images/{seed}.png", image)
        as_values(values)(data / f"masks/{seed}.png", labels)
        counts += np.bincount(labels.ravel())
    return counts.tolist()


@pytest.mark.parametrize(
    ("width", "values"),
    [
        (1, [0, 1, 2, 3]),
        (10, [0, 1, 2, 3]),
        (3, [0, 85, 170, 255]),
        (3, [[0, 0, 0, 0], [0, 0, 255, 255], [0, 255, 0, 255], [255, 0, 0, 255]]),
    ],
)
def test_scribbles_are_ambiguous(tmp_path, width, values):
    counts = make_strokes(tmp_path / "data", width, values)
    readings = read_each_reading(tmp_path / "data", tmp_path)
    assert [(list(named.values()), ignored) for named, ignored in readings] == [
        (counts[1:], counts[0]),
        (counts, 0),
    ]


def test_scribbles_take_their_names_from_a_list(tmp_path):
    counts = make_strokes(tmp_path / "data", 1)
    names = ["background", "a", "b"]
    (tmp_path / "data/classes.txt").write_text("\n".join(names))
    expected = dict(zip(names, counts[1:], strict=True)), counts[0]
    assert read_each_reading(tmp_path / "data", tmp_path)[0] == expected


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("contrasts", [[-12] * 4, [-40, 40] * 2])
def test_thin_structures_are_no_scribbles(tmp_path, width, contrasts):
    assert make_strokes(tmp_path / "a", width, contrasts=contrasts) == pixels(tmp_path / "a")
    counts = make_strokes(tmp_path / "b", width, [0, 1, 1, 1])
    assert pixels(tmp_path / "b") == [counts[0], sum(counts[1:])]


@pytest.mark.parametrize(
    ("file", "values", "text"),
    [
        ("classes.txt", [0, 1, 2], "background\ncar\ncar"),
        ("classes.txt", [0, 1, 2], "car\nCar"),
        ("_classes.csv", [0, 3, 7], "0,background\n3,car\n7,car"),
        ("labelmap.txt", PAINTS, "background:64,32,32::\ncar:0,255,102::\nC_A R:204,0,255::"),
        ("data.yaml", [0, 1, 2], "names: [background, car, car]"),
    ],
)
def test_duplicate_class_names_are_ambiguous(tmp_path, file, values, text):
    data = tmp_path / "data"
    counts = make_pairs(data, write=as_values(values))
    (data / file).write_text(text)
    assert "'car'" in messages(data, status=1)
    merged, separate = read_each_reading(data, tmp_path)
    assert merged == ({"background": counts[0], "car": sum(counts[1:])}, 0)
    assert list(separate[0].values()) == counts


def test_duplicate_class_names_in_annotations_and_declarations(tmp_path):
    data = tmp_path / "data"
    save(data / "0.png", scene(0)[0])
    shapes = [
        {"label": name, "shape_type": "rectangle", "points": [[x, 0], [x + 9, height - 1]]}
        for name, x, height in [("Sign, stop", 0, 10), ("sign,_stop", 20, 20)]
    ]
    (data / "0.json").write_text(json.dumps({"shapes": shapes}))
    assert [list(named.values())[1:] for named, _ in read_each_reading(data, tmp_path)] == [
        [300],
        [100, 200],
    ]
    (data / "dataset.yaml").write_text("classes: {background: 0, Sign: 1, sign: 2}")
    assert "'sign' is given twice, first as 'Sign'" in run("check", data, status=1).stderr


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_two_categories_of_one_name_are_ambiguous(tmp_path, kind):
    data = tmp_path / "data"
    save(data / "images/0.png", scene(0)[0])
    polygons = [[0, 0, 16, 0, 16, 12, 0, 12], [32, 0, 48, 0, 48, 24, 32, 24]]

    def write_annotations(names):
        if kind == "yolo":
            (data / "labels").mkdir(exist_ok=True)
            rows = np.column_stack([[0, 1], np.divide(polygons, [64, 48] * 4)])
            np.savetxt(data / "labels/0.txt", rows, "%g")
            (data / "data.yaml").write_text(f"train: images\nnames: {names}")
            return
        # Roboflow's first category only heads the others, and may have the name of one.
        categories = [{"id": 0, "name": names[0], "supercategory": "none"}] + [
            {"id": i + 1, "name": name, "supercategory": names[0]} for i, name in enumerate(names)
        ]
        annotations = [
            {"id": i, "image_id": 0, "category_id": i + 1, "segmentation": [polygon]}
            for i, polygon in enumerate(polygons)
        ]
        images = [{"id": 0, "file_name": "0.png", "width": 64, "height": 48}]
        (data / "coco.json").write_text(
            json.dumps({"images": images, "annotations": annotations, "categories": categories})
        )

    write_annotations(["car", "bus"])
    counts = pixels(data)
    write_annotations(["car", "car"])
    assert "two classes named 'car'" in messages(data, status=1)
    merged, separate = read_each_reading(data, tmp_path)
    assert merged[0] == {"background": counts[0], "car": sum(counts[1:])}
    assert list(separate[0].values()) == counts


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("_classes.csv", "Pixel Value, Class\n"),
        ("_classes.csv", 'My classes;\r\n"Value";"Class"\r\n;\r\n'),
        ("class_dict.csv", "name,r,g,b\n"),
        ("classes.csv", "class_name\n"),
        ("classes.txt", "id name\n"),
        ("labelmap.txt", "# label:color_rgb:parts:actions\n"),
        ("labelmap.txt", '"# label:color_rgb:parts:actions"\n'),
    ],
)
def test_a_header_without_rows_names_no_classes(tmp_path, file, text):
    counts = make_pairs(tmp_path)
    (tmp_path / file).write_text(text)
    assert named_pixels(tmp_path) == ({f"class_{i}": n for i, n in enumerate(counts)}, 0)
    assert f"{file}: has no rows" in messages(tmp_path)
