"""Flips, scales, windows, protocols and refinement, against NumPy around ONNX Runtime."""

import itertools
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from checkpoints import torchvision_fcn_resnet18, write_safetensors
from helpers import BY_COLOUR, COLOURS, error_of, read, run, run_json, save, scene
from PIL import Image

onnxruntime.disable_telemetry_events()
IMAGE, LABELS = scene(0, 151, 97)
CLASSES = 4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A network of random weights that works at full size, and a function that gives its logits."""
    folder = tmp_path_factory.mktemp("model")
    weights = write_safetensors(folder / "theirs.safetensors", torchvision_fcn_resnet18(CLASSES))
    run("import", weights, "--out", folder / "model", "--scale", 1)
    run("export", folder / "model", "--out", folder / "model.onnx", "--native-size")
    session = onnxruntime.InferenceSession(folder / "model.onnx")

    def logits(image):
        batch = image.transpose(2, 0, 1)[None].astype(np.float32)
        return session.run(["logits"], {"image": batch})[0][0].transpose(1, 2, 0)

    return SimpleNamespace(file=folder / "model", logits=logits)


def resize(values, height, width, shrink_by_area=False):
    def matrix(old, new):
        if shrink_by_area and new < old:
            return np.repeat(np.eye(old), new, 0).reshape(new, old, old).mean(1)
        places = (np.arange(new) + 0.5) * old / new - 0.5
        return np.stack([np.interp(places, np.arange(old), unit) for unit in np.eye(old)], 1)

    rows, columns = matrix(values.shape[0], height), matrix(values.shape[1], width)
    return np.einsum("yi,ijc,xj->yxc", rows, values, columns, optimize=True)


def softmax(logits):
    powers = np.exp(logits - logits.max(2, keepdims=True))
    return powers / powers.sum(2, keepdims=True)


def sliding(logits, window, stride):
    def run_windows(image):
        total, count = np.zeros((*image.shape[:2], CLASSES)), np.zeros((*image.shape[:2], 1))
        starts = [
            {min(start, max(length - side, 0)) for start in range(0, length, step)}
            for length, side, step in zip(image.shape, window, stride, strict=False)
        ]
        for top, left in itertools.product(*starts):
            part = np.s_[top : top + window[0], left : left + window[1]]
            total[part] += logits(image[part])
            count[part] += 1
        return total / count

    return run_windows


def averaged(logits, scales, flips, protocol="fcnseg"):
    views, scaled = [], IMAGE
    for scale in scales:
        size = [int(side * scale + 0.5) for side in IMAGE.shape[:2]]
        source = scaled if protocol == "paddleseg-2.4" else IMAGE
        scaled = resize(source, *size, shrink_by_area=protocol == "fcnseg")
        if protocol == "mmsegmentation":
            scaled = np.floor(scaled + 0.5)
        for axes in flips:
            scores = np.flip(logits(np.flip(scaled, axes)), axes)
            views.append(softmax(resize(scores, *IMAGE.shape[:2])))
    return np.mean(views, 0)


def probabilities(model, folder, *options, image=IMAGE):
    file = save(folder / "a.png", image)
    run("predict", model, file, "--out", folder / "out", "--overwrite", "--probabilities", *options)
    values = np.load(folder / "out/a.npy").transpose(1, 2, 0)
    np.testing.assert_array_equal(values.argmax(2), read(folder / "out/a.png"))
    return values


@pytest.mark.parametrize("protocol", ["fcnseg", "mmsegmentation", "paddleseg-2.4"])
def test_scales_and_flips(model, tmp_path, protocol):
    options = ["--scales", "0.75,1,1.25", "--flip", "--protocol", protocol]
    expected = averaged(model.logits, [0.75, 1, 1.25], [(), 1], protocol)
    np.testing.assert_allclose(probabilities(model.file, tmp_path, *options), expected, atol=1e-4)


def test_small_views_and_both_flips(model, tmp_path):
    ours = probabilities(model.file, tmp_path, "--scales", "0.3,0.4", "--flip", "--flip-vertical")
    expected = averaged(model.logits, [0.3, 0.4], [(), 0, 1, (0, 1)])
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "window", "stride"),
    [
        ("--window 64x48 --stride 40x20", (48, 64), (20, 40)),
        ("--window 100", (100, 100), (66, 66)),
    ],
)
def test_sliding_windows(model, tmp_path, options, window, stride):
    ours = probabilities(model.file, tmp_path, *options.split(), "--flip")
    expected = averaged(sliding(model.logits, window, stride), [1], [(), 1])
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("size", [(151, 97), (700, 901)])
def test_torchvision_scores_at_the_networks_size(model, tmp_path, size):
    image, labels = scene(1, *size)
    save(tmp_path / "images/a.png", image)
    save(tmp_path / "masks/a.png", labels)
    scores = run_json("eval", model.file, tmp_path, "--protocol", "torchvision")
    resized = [520 * side // min(size) for side in size]
    truth = np.array(Image.fromarray(labels).resize(resized, Image.NEAREST))
    guess = model.logits(np.array(Image.fromarray(image).resize(resized, Image.BILINEAR))).argmax(2)
    assert [c["pixels"] for c in scores["classes"]] == [np.sum(truth == c) for c in range(CLASSES)]
    assert scores["pixel_accuracy"] == pytest.approx(np.mean(truth == guess), abs=3e-4)


def test_each_protocol_has_its_way_with_an_absent_class(tmp_path):
    save(tmp_path / "images/a.png", COLOURS[LABELS % 2])
    save(tmp_path / "masks/a.png", LABELS % 2)
    for protocol, miou in {
        "mmsegmentation": 1,
        "paddleseg-2.4": 2 / 3,
        "torchvision": None,
    }.items():
        options = ["--protocol", protocol, "--size", "151x97"]
        scores = run_json("eval", BY_COLOUR, tmp_path, *options)
        assert (scores["miou"], scores["dice"]) == (miou, miou)
        assert f"as in {protocol}" in scores["protocol"]


def test_tiles_agree_with_the_whole(model, tmp_path):
    image = scene(2, 900, 800)[0]
    whole = probabilities(model.file, tmp_path, "--size", "896x800", image=image)
    tiled = probabilities(model.file, tmp_path, "--size", "896x800", "--memory", 1, image=image)
    assert 0 < np.abs(tiled - whole).max() < 0.1
    np.testing.assert_allclose(tiled.sum(2), 1, atol=1e-5)


@pytest.mark.parametrize("options", ["", "--flip --scales 0.5,1", "--size 250x200", "--window 40"])
def test_tiles_change_nothing_where_context_does_not_matter(tmp_path, options):
    image = scene(3, 500, 400)[0]
    whole = probabilities(BY_COLOUR, tmp_path, *options.split(), image=image)
    tiled = probabilities(BY_COLOUR, tmp_path, *options.split(), "--memory", 1, image=image)
    np.testing.assert_allclose(tiled, whole, atol=1e-4)


def test_refinement_is_a_mean_field_of_guided_filters(model, tmp_path):
    def box(values):
        near = [np.abs(np.subtract.outer(*[np.arange(n)] * 2)) <= 5 for n in values.shape[:2]]
        rows, columns = (m / m.sum(1, keepdims=True) for m in near)
        return np.einsum("yi,ij...,xj->yx...", rows, values, columns, optimize=True)

    def message(beliefs, colours):
        joint = box(small[..., None] * beliefs[..., None, :]) - mean * box(beliefs)[..., None, :]
        slopes = np.linalg.solve(spread + 0.001 * np.eye(3), joint)
        terms = [box(slopes[:, :, c]) for c in range(3)] + [
            box(box(beliefs) - (slopes * mean).sum(2))
        ]
        *slopes, offset = (resize(term, *colours.shape[:2]) for term in terms)
        return 5 * (offset + sum(slope * colours[..., [c]] for c, slope in enumerate(slopes)))

    image = scene(4, 120, 160)[0]
    plain = probabilities(model.file, tmp_path, image=image)
    likely = plain.max((0, 1)) >= 0.2
    plain = np.maximum(plain[..., likely], 1e-6)
    guide = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    small, coarse = resize(guide, 80, 60), resize(plain, 80, 60)
    mean = box(small)[..., None]
    spread = box(small[..., None] * small[..., None, :]) - mean * box(small)[..., None, :]
    beliefs = coarse
    for _ in range(4):
        beliefs = softmax(np.log(coarse) + message(beliefs, small))
    expected = softmax(np.log(plain) + message(beliefs, guide))
    assert likely.sum() > 1 and np.abs(expected - plain).max() > 0.3
    ours = probabilities(model.file, tmp_path, "--refine", image=image)
    np.testing.assert_allclose(ours[..., likely], expected, atol=2e-3)


def test_refinement_does_not_depend_on_the_order_of_scales(tmp_path):
    first, second = (
        probabilities(BY_COLOUR, tmp_path, "--refine", "--scales", scales)
        for scales in ("1,0.25", "0.25,1")
    )
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("options", ["--flip", "--refine", "--scales 0.5,1", "--memory 1"])
@pytest.mark.parametrize("size", ["640x500", "150x130"])
def test_masks_alone_are_the_best_of_the_probabilities(tmp_path, options, size):
    """They take a shorter way, which passes over the insides of objects."""
    image = np.tile(scene(5, 160, 125)[0], (4, 4, 1))
    image[::37, ::41] = COLOURS[1]
    options = [*options.split(), "--size", size]
    best = probabilities(BY_COLOUR, tmp_path, *options, image=image).argmax(2)
    run("predict", BY_COLOUR, save(tmp_path / "b.png", image), "--out", tmp_path / "b", *options)
    np.testing.assert_array_equal(read(tmp_path / "b/b.png"), best)


def test_boundary_iou_agrees_with_erosion(tmp_path):
    def border(mask):
        squares = np.lib.stride_tricks.sliding_window_view(np.pad(mask, 4), (9, 9))  # 2% of 179.
        return mask & ~squares.all((2, 3))

    truth, guess = LABELS.copy(), np.roll(LABELS, (3, -2), (0, 1))
    truth[40:45] = 255
    for name, pixels in {"data/images": IMAGE, "data/masks": truth, "guess": guess}.items():
        save(tmp_path / name / "a.png", pixels)
    scores = run_json("eval", "--predictions", tmp_path / "guess", tmp_path / "data")
    pairs = [(border(truth == c), border((guess == c) & (truth != 255))) for c in range(3)]
    expected = [np.sum(a & b) / np.sum(a | b) for a, b in pairs]
    assert [c["boundary_iou"] for c in scores["classes"]] == pytest.approx(expected)
    assert scores["boundary_iou"] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--stride 8", "no window"),
        ("--window 8 --stride 9", "would leave gaps"),
        ("--protocol caffe", "Choose from"),
        ("--scales 0", "the scales cannot be"),
        ("--memory -1", "cannot be negative"),
    ],
)
def test_bad_options(tmp_path, options, message):
    command = ["predict", BY_COLOUR, "a.png", "--out", tmp_path, *options.split()]
    assert message in error_of(*command, status=2)
