"""`train`, `eval`, `predict`, `bench` and `demo`, as a user runs them."""

import json
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from helpers import PROGRAM, QUICK, ROOT, error_of, make_pairs, read, run, run_json, save, scene
from PIL import Image, ImageOps


def test_training_learns_and_keeps_the_best_model(trained):
    lines = [json.loads(line) for line in (trained.run / "metrics.jsonl").read_text().splitlines()]
    assert trained.result["iterations"] == lines[-1]["iteration"] == 80
    assert trained.result["best_miou"] == max(line["miou"] for line in lines) > 0.85
    assert run_json("eval", trained.run, trained.data)["miou"] == trained.result["best_miou"]


def test_a_runs_config_repeats_it_exactly(tmp_path):
    make_pairs(tmp_path / "data")
    options = ["--model", "fcn-resnet18", "--optimizer", "sgd", "--epochs", 3, "--seed", 7]
    run("train", tmp_path / "data", "--out", tmp_path / "a", "--weights", "none", *options)
    config = ["--config", tmp_path / "a/config.yaml"]
    run("train", tmp_path / "data", "--out", tmp_path / "b", *config)
    run("train", tmp_path / "data", "--out", tmp_path / "c", *config, "--seed", 8)
    a, b, c = ((tmp_path / name / "model.safetensors").read_bytes() for name in "abc")
    assert (a == b, a == c) == (True, False)


@pytest.mark.parametrize("head", ["unet", "fcn", "fcn8s", "deconv"])
def test_one_pixel_crops_in_batches_of_one_stay_finite(tmp_path, head):
    mostly_void = np.array([255, 0, 1], np.uint8)
    make_pairs(tmp_path / "data", write=lambda path, labels: save(path, mostly_void[labels]))
    options = ["--model", f"{head}-resnet18", "--crop", "1x1", "--batch", 1, "--iters", 12]
    run("train", tmp_path / "data", "--out", tmp_path / "run", "--weights", "none", *options)
    assert 0 < json.loads((tmp_path / "run/metrics.jsonl").read_text())["loss"] < 100


def test_a_diverging_run_stops(trained, tmp_path):
    options = ["--weights", "none", "--optimizer", "sgd", "--lr", 1e8, "--iters", 1000]
    assert "diverged at step" in error_of("train", trained.data, "--out", tmp_path, *options)
    assert not (tmp_path / "model.safetensors").exists()


def test_a_budget_of_time_ends_with_a_model(trained, tmp_path):
    run("train", trained.data, "--out", tmp_path, "--weights", "none", "--time", "1s")
    assert run_json("eval", tmp_path, trained.data)["images"] == 4


def test_an_earlier_run_is_never_overwritten(trained):
    before = (trained.run / "model.safetensors").read_bytes()
    assert "already exists" in error_of("train", trained.data, "--out", trained.run, *QUICK)
    assert (trained.run / "model.safetensors").read_bytes() == before


def test_eval_agrees_with_numpy_on_predicted_masks(trained, tmp_path):
    run("predict", trained.run, trained.data / "images", "--out", tmp_path)
    counts = np.zeros((3, 3))
    for mask in (trained.data / "masks").iterdir():
        truth, predicted = read(mask), read(tmp_path / mask.name)
        np.add.at(counts, (truth[truth != 255], predicted[truth != 255]), 1)
    hits, truths, predictions = counts.diagonal(), counts.sum(1), counts.sum(0)

    scores = run_json("eval", trained.run, trained.data, "--split", "all")
    assert scores["miou"] == pytest.approx(np.mean(hits / (truths + predictions - hits)))
    assert scores["pixel_accuracy"] == pytest.approx(hits.sum() / counts.sum())
    assert [c["precision"] for c in scores["classes"]] == pytest.approx(hits / predictions)
    assert [c["name"] for c in scores["classes"]] == ["grey", "red", "green"]


def test_eval_knows_training_images_under_other_names(trained, tmp_path):
    for file in trained.data.glob("*/*.png"):
        save(tmp_path / file.parent.name / f"copy{file.stem}.bmp", read(file))
    held_out = run_json("eval", trained.run, tmp_path)
    assert (held_out["images"], held_out["training_images"]) == (4, 0)
    assert held_out["miou"] == trained.result["best_miou"]

    done = run("eval", trained.run, tmp_path, "--split", "all")
    assert "warning: The model was trained on 16 of these 20" in done.stderr
    assert "trained on 16 of them" in done.stdout
    assert run_json("eval", trained.run, tmp_path, "--split", "train")["images"] == 16
    assert "has no split 'test'" in error_of("eval", trained.run, tmp_path, "--split", "test")


def test_eval_reads_other_masks_by_the_models_classes(trained, tmp_path):
    def scores(name, values, text=""):
        table = np.array(values, np.uint8)
        make_pairs(tmp_path / name, [50, 51], write=lambda path, labels: save(path, table[labels]))
        (tmp_path / name / "dataset.yaml").write_text(text)
        return run_json("eval", trained.run, tmp_path / name)

    plain = scores("plain", [0, 1, 2])
    assert (plain["images"], plain["training_images"]) == (2, 0)
    assert scores("reordered", [2, 0, 1], "classes: [red, green, grey]") == plain
    assert scores("no red", [0, 255, 2])["classes"][2]["recall"] == plain["classes"][2]["recall"]
    save(tmp_path / "plain/masks/50.png", np.full((48, 64), 9, np.uint8))
    assert "50.png: holds the unknown label 9" in error_of("eval", trained.run, tmp_path / "plain")


def test_eval_does_not_take_white_objects_for_void(trained, tmp_path):
    white = np.array([0, 0, 255], np.uint8)
    counts = make_pairs(tmp_path, [50], write=lambda path, labels: save(path, white[labels]))
    assert "training ignored white" in error_of("eval", trained.run, tmp_path)
    (tmp_path / "dataset.yaml").write_text("classes: {grey: 0, green: 255}")
    assert run_json("eval", trained.run, tmp_path)["classes"][2]["pixels"] == counts[2]


def test_eval_with_flips_and_scales(trained):
    scores = run_json("eval", trained.run, trained.data, "--flip", "--scales", "0.75,1,1.25")
    assert "times 0.75, 1, 1.25, with flips" in scores["protocol"]
    assert 0.85 < scores["miou"] != trained.result["best_miou"]


@pytest.mark.parametrize("size", [(1, 1), (1, 300), (257, 3), (1001, 777)])
def test_a_mask_has_its_images_size(trained, tmp_path, size):
    save(tmp_path / "a.png", np.zeros(size[::-1], np.uint8))
    run("predict", trained.run, tmp_path / "a.png", "--out", tmp_path / "out", "--overlay")
    mask = Image.open(tmp_path / "out/a.png")
    assert (mask.mode, mask.size) == ("P", size)
    assert Image.open(tmp_path / "out/a.overlay.jpg").size == size


@pytest.mark.parametrize("options", [[], ["--size", "77x53"]])
def test_a_mask_is_aligned_with_its_image(trained, tmp_path, options):
    image, labels = scene(99, 333, 251)
    run("predict", trained.run, save(tmp_path / "a.png", image), "--out", tmp_path / "o", *options)
    predicted = read(tmp_path / "o/a.png")
    for label in (1, 2):
        shift = np.argwhere(predicted == label).mean(0) - np.argwhere(labels == label).mean(0)
        assert np.abs(shift).max() < 333 / 62 / 2  # Half of one of the network's pixels.


def test_probabilities(trained, tmp_path):
    image = save(tmp_path / "a.png", scene(99, 101, 77)[0])
    run("predict", trained.run, image, "--out", tmp_path / "with", "--probabilities")
    run("predict", trained.run, image, "--out", tmp_path / "without")
    probabilities = np.load(tmp_path / "with/a.npy")
    assert (probabilities.dtype, probabilities.shape) == (np.float32, (3, 77, 101))
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(0), read(tmp_path / "with/a.png"))
    assert np.mean(read(tmp_path / "with/a.png") != read(tmp_path / "without/a.png")) < 1e-3


def test_images_decode_as_in_pillow(trained, tmp_path):
    picture = Image.fromarray(scene(99)[0])
    inputs = tmp_path / "in"
    inputs.mkdir()
    for name in [
        "L.jpg",
        "CMYK.jpg",
        "P.png",
        "LA.png",
        "RGBA.png",
        "1.bmp",
        "RGB.tif",
        "RGB.webp",
    ]:
        picture.convert(Path(name).stem).save(inputs / f"{name.replace('.', '_')}_{name}")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture.save(inputs / f"jpeg{orientation}.jpg", exif=exif)
        picture.save(inputs / f"png{orientation}.png", exif=exif)
    for file in inputs.iterdir():
        twin = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        save(tmp_path / f"twins/{file.stem}.png", np.array(twin))

    for folder in ("in", "twins"):
        run(
            "predict",
            trained.run,
            tmp_path / folder,
            "--out",
            tmp_path / f"{folder}_out",
            "--probabilities",
        )
    for file in inputs.iterdir():
        ours, pillows = (np.load(tmp_path / f"{f}_out/{file.stem}.npy") for f in ("in", "twins"))
        np.testing.assert_allclose(ours, pillows, atol=1e-3, err_msg=file.name)


def test_predict_finishes_the_good_files_and_lists_the_bad(trained, tmp_path):
    inputs = tmp_path / "in"
    whole = save(inputs / "good.png", scene(0)[0]).read_bytes()
    (inputs / "cut.png").write_bytes(whole[:-30])
    (inputs / "empty.jpg").touch()
    save(inputs / "deep.png", np.full((4, 4), 1000, np.uint16))
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + whole[24:29]
    (inputs / "vast.png").write_bytes(
        whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    )

    report = run_json(
        "predict", trained.run, inputs, tmp_path / "gone.png", "--out", tmp_path / "out", status=1
    )
    messages = {Path(entry["file"]).stem: entry["message"] for entry in report["failed"]}
    assert sorted(messages) == ["cut", "deep", "empty", "gone", "vast"]
    assert "over the limit of 500 megapixels" in messages["vast"]
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["good.png"]


def test_predict_overwrites_nothing(trained, tmp_path):
    inputs, out = tmp_path / "in", tmp_path / "out"
    save(inputs / "a.jpg", scene(0, 40, 30)[0])
    save(inputs / "a.png", scene(1, 50, 30)[0])
    original = save(inputs / "b.png", scene(2)[0]).read_bytes()
    run("predict", trained.run, inputs, "--out", out)
    widths = {file.name: Image.open(file).width for file in out.iterdir()}
    assert widths == {"a.jpg.png": 40, "a.png.png": 50, "b.png": 64}

    (out / "b.png").write_text("edited")
    assert "b.png: already exists" in error_of("predict", trained.run, inputs, "--out", out)
    assert (out / "b.png").read_text() == "edited"
    run("predict", trained.run, inputs, "--out", out, "--overwrite")
    assert Image.open(out / "b.png").width == 64

    (tmp_path / "link").symlink_to(inputs)
    error = error_of("predict", trained.run, inputs, "--out", tmp_path / "link", "--overwrite")
    assert "b.png: is an input" in error
    assert (inputs / "b.png").read_bytes() == original


def test_a_write_that_is_cut_short_leaves_no_half_file(trained, tmp_path):
    image = save(tmp_path / "a.png", scene(0)[0])
    command = [PROGRAM, "predict", trained.run, image, "--out", tmp_path / "out", "--probabilities"]
    done = subprocess.run(["sh", "-c", 'ulimit -f 8; exec "$@"', "sh", *command])
    assert done.returncode != 0
    assert list((tmp_path / "out").glob("[!.]*")) == []


def test_a_damaged_model_is_refused(trained, tmp_path):
    model = Path(shutil.copy(trained.run / "model.safetensors", tmp_path))
    with model.open("r+b") as file:
        file.seek(-1000, 2)
        file.write(b"oops")
    assert f"{model}: is damaged" in error_of("eval", model, trained.data)
    assert "no such model" in error_of("eval", tmp_path / "missing", trained.data)


def test_a_model_of_format_version_1_still_predicts(tmp_path):
    """Its scores are each pixel's grey, red and green, so the right mask is known on paper."""
    make_pairs(tmp_path, [0, 1])
    scores = run_json("eval", ROOT / "tests/fixtures/version-1.safetensors", tmp_path)
    assert {c["name"]: c["iou"] for c in scores["classes"]} == {"grey": 1, "red": 1, "green": 1}


def test_bench_takes_a_name_or_a_model(trained):
    named = run_json("bench", "fcn8s-resnet18", "--size", "33x17", "--classes", 5, "--runs", 2)
    assert (named["classes"], named["runs"], named["size"]) == (5, 2, "33x17")
    assert named["median_ms"] > 0 and named["peak_memory_mb"] > 40
    assert run_json("bench", trained.run, "--size", "8x8", "--runs", 1)["classes"] == 3
    assert "GB of memory" in error_of("bench", "fcn-resnet50", "--size", "22000x22000")


def test_demo(tmp_path):
    assert run_json("demo", "--out", tmp_path)["miou"] > 0.85
    assert len(list((tmp_path / "predictions").glob("*.overlay.jpg"))) == 20


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "train data",
        "train data --out run --epochs 2 --iters 3",
        "train data --out run --model unet-resnet19",
        "train data --out run --batch 0",
        "train data --out run --lr nan",
        "train data --out run --time soon",
        "predict model --out out",
        "bench fcn-resnet50 --size 0x5",
        "bench fcn-resnet18 --size 8x8 --threads -1",
    ],
)
def test_bad_usage_exits_with_2(arguments):
    done = run(*arguments.split(), status=2)
    assert done.stderr and not done.stdout
