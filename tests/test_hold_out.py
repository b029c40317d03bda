"""Validation that does not leak: groups, gaps, the interval, ancestors, and data that changes."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from helpers import BY_COLOUR, COLOURS, make_pairs, messages, read, run, run_json, save, scene
from PIL import Image
from runs import (
    FIXTURE,
    FIXTURE_BUDGET,
    FIXTURE_STEP,
    SMALL,
    finish,
    last_step,
    make_fixture_data,
    make_fixture_run,
    started,
    wait_until,
)

ONE_STEP = [*SMALL, "--iters", 1, "--batch", 2]
needs_public_data = pytest.mark.skipif(
    "FCNSEG_DATA" not in os.environ, reason="FCNSEG_DATA is not set"
)


def make_textured_scene(seed, width=64):
    """An image with a texture of its own that compression and resizing keep, and its labels."""
    random = np.random.default_rng(seed)
    labels = scene(seed, width)[1]
    texture = Image.fromarray(random.integers(0, 50, (12, width // 4), np.uint8))
    return COLOURS[labels] + np.array(texture.resize((width, 48), Image.BILINEAR))[
        ..., None
    ], labels


def make_pan(seed, frame_count, step):
    """The frames of a camera that moves by `step` pixels at a time."""
    image, _ = make_textured_scene(seed, 64 + step * frame_count)
    labels = (image[..., 2] % 50 > 25).astype(np.uint8)
    return [
        (image[:, x : x + 64], labels[:, x : x + 64]) for x in range(0, step * frame_count, step)
    ]


def save_pair(root, name, image, labels, extension="jpg"):
    save(root / f"images/{name}.{extension}", np.ascontiguousarray(image))
    save(root / f"masks/{name}.png", np.ascontiguousarray(labels))


def get_stems(paths):
    return [Path(path).stem for path in paths]


def train(data, output_directory, *options, weights="none"):
    """Trains for one step, and returns the stems in split.json and the log."""
    arguments = [weights if word == "none" else word for word in ONE_STEP]
    log = run("train", data, "--out", output_directory, *arguments, *options).stderr
    split = json.loads((output_directory / "split.json").read_text())
    assert split.keys() == {"train", "val"}
    return SimpleNamespace(train=get_stems(split["train"]), val=get_stems(split["val"]), log=log)


def get_scored_stems(*arguments):
    return sorted(get_stems(entry["file"] for entry in run_json("eval", *arguments)["per_image"]))


def get_distance(first, second):
    return min(abs(a - b) for a in first for b in second)


def test_copies_under_any_names_stay_together(tmp_path):
    def enlarge(pixels):
        return pixels.repeat(5, 0).repeat(7, 1)

    names, sources = iter(np.random.default_rng(0).permutation(50)), {}
    for source in range(10):
        image, labels = make_textured_scene(source)
        for transform in (np.array, np.fliplr, np.rot90, enlarge):
            sources[name := str(next(names))] = source
            save_pair(tmp_path / "data", name, transform(image), transform(labels))
        sources[name := str(next(names))] = source
        save_pair(tmp_path / "data", name, image // 2 + 9, labels, "png")
    split = train(tmp_path / "data", tmp_path / "run")
    assert (len(split.train), len(split.val)) == (40, 10)
    assert len({sources[name] for name in split.val}) == 2


def test_roboflow_copies_stay_together_however_they_differ(tmp_path):
    for seed in range(15):
        save_pair(tmp_path / "data", f"plot{seed // 3}_jpg.rf.{seed * 7919:032x}", *scene(seed))
    split = train(tmp_path / "data", tmp_path / "run")
    assert (len(split.train), len(split.val)) == (12, 3)
    assert len({name.partition(".rf.")[0] for name in split.val}) == 1


@pytest.mark.parametrize("naming", ["by clip", "consecutive", "shuffled"])
def test_whole_clips_are_held_out(tmp_path, naming):
    names = {
        "by clip": [f"clip{i // 5}_{i % 5}" for i in range(25)],
        "consecutive": [f"{i:04}" for i in range(25)],
        "shuffled": [str(i) for i in np.random.default_rng(1).permutation(25)],
    }[naming]
    frames = [frame for clip in range(5) for frame in make_pan(clip, 5, step=2)]
    for name, frame in zip(names, frames, strict=True):
        save_pair(tmp_path / "data", name, *frame)
    split = train(tmp_path / "data", tmp_path / "run")
    assert (len(split.train), len(split.val)) == (20, 5)
    assert len({names.index(name) // 5 for name in split.val}) == 1


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """One sequence of 50 frames, and a run on it."""
    root = tmp_path_factory.mktemp("video")
    for number, frame in enumerate(make_pan(0, 50, step=3)):
        save_pair(root / "data", number, *frame)
    split = train(root / "data", root / "run")
    return SimpleNamespace(data=root / "data", run=root / "run", split=split)


def test_one_sequence_gives_a_contiguous_run_and_a_gap(video):
    trained, held_out = (sorted(map(int, names)) for names in (video.split.train, video.split.val))
    assert held_out == list(range(held_out[0], held_out[0] + 10))
    assert get_distance(trained, held_out) > 2 and len(trained) >= 30
    assert f"Not training on {40 - len(trained)} images" in video.split.log
    assert "warning" not in video.split.log


def test_eval_scores_the_held_out_images_and_never_the_gap(video, tmp_path):
    run("predict", video.run, video.data / "images", "--out", tmp_path)
    for scored in ([video.run], ["--predictions", tmp_path]):
        assert get_scored_stems(*scored, video.data) == sorted(video.split.val)
        everything = run_json("eval", *scored, video.data, "--split", "all")
        assert everything["training_images"] == len(video.split.train)
        assert everything["near_duplicate_images"] == 40 - len(video.split.train)


def test_the_split_does_not_depend_on_threads_and_resumes(video, tmp_path):
    arguments = ["--config", video.run / "config.yaml", "--threads", 2]
    run("train", video.data, "--out", tmp_path, *arguments)
    (tmp_path / "split.json").unlink()
    run("train", "--resume", tmp_path)
    assert (tmp_path / "split.json").read_text() == (video.run / "split.json").read_text()


def test_a_run_of_stack_pages_is_held_out(tmp_path):
    images, labels = zip(*map(scene, range(20)), strict=True)
    (tmp_path / "data").mkdir()
    tifffile.imwrite(tmp_path / "data/volume.tif", np.array(images))
    tifffile.imwrite(tmp_path / "data/volume_mask.tif", np.array(labels), photometric="minisblack")
    split = train(tmp_path / "data", tmp_path / "run")
    trained, held_out = ([int(name[-4:]) for name in names] for names in (split.train, split.val))
    assert held_out == list(range(held_out[0], held_out[0] + 4))
    assert get_distance(trained, held_out) == 2 and len(trained) >= 14


def test_a_block_of_a_raster_is_held_out_and_both_kinds_of_eval_score_it(tmp_path):
    cells = np.random.default_rng(0).integers(0, 3, (83, 82), np.uint8)
    labels = cells.repeat(100, 0).repeat(100, 1)
    data, options = tmp_path / "data", {"tile": (512, 512), "compression": "zlib"}
    data.mkdir()
    tifffile.imwrite(data / "map.tif", COLOURS[labels], **options, compressionargs={"level": 1})
    tifffile.imwrite(data / "map_mask.tif", labels, **options)
    split = train(data, tmp_path / "run", "--scale", 0.0625)
    trained, held_out = (
        np.array([[int(part[1:]) for part in name.split("-")[1:]] for name in names])
        for names in (split.train, split.val)
    )
    assert len(held_out) in (16, 17) and len(trained) >= 44
    assert np.abs(trained[:, None] - held_out).max(2).min() > 1800

    run("predict", tmp_path / "run", data / "map.tif", "--out", tmp_path / "out")
    direct = run_json("eval", tmp_path / "run", data)
    stored = run_json("eval", "--predictions", tmp_path / "out", data)
    for scores in (direct, stored):
        assert get_stems(entry["file"] for entry in scores["per_image"]) == split.val
    assert stored["miou"] == pytest.approx(direct["miou"], abs=0.02)


def test_unrelated_images_are_not_grouped(tmp_path):
    make_pairs(tmp_path / "train", range(200))
    make_pairs(tmp_path / "val", range(200, 300))
    assert messages(tmp_path) == ""


def test_a_structure_that_all_images_share_does_not_group_them(tmp_path):
    shared = make_textured_scene(99)[0]
    for seed in range(20):
        image, labels = make_textured_scene(seed)
        image[:, :36] = shared[:, :36]
        save_pair(tmp_path / ("train" if seed < 15 else "val"), seed, image, labels)
    assert messages(tmp_path) == ""
    save_pair(tmp_path / "train", "copy", image[::-1], labels[::-1])
    assert "1 of the 5 images in val" in messages(tmp_path)


def test_near_duplicates_across_the_datas_own_splits_are_reported(tmp_path):
    data = tmp_path / "data"
    for seed in range(8):
        save_pair(data / ("train" if seed < 5 else "val"), seed, *make_textured_scene(seed))
    for seed in (0, 1):
        save_pair(data / "val", f"copy{seed}", *map(np.flipud, make_textured_scene(seed)))
    expected = "in train; that holds for 2 of the 5 images in val"
    assert expected in messages(data)
    split = train(data, tmp_path / "run")
    assert expected in split.log and (len(split.train), len(split.val)) == (5, 5)

    run("predict", tmp_path / "run", data / "val/images", "--out", tmp_path / "out")
    for scored in ([tmp_path / "run"], ["--predictions", tmp_path / "out"]):
        done = run("eval", *scored, data, "--json")
        scores = json.loads(done.stdout)
        assert (scores["training_images"], scores["near_duplicate_images"]) == (0, 2)
        assert "near duplicates or neighbors of 2 of these 5" in done.stderr
        assert "none was" not in scores["protocol"]


def test_more_frames_of_the_same_clips_do_not_narrow_the_interval(tmp_path):
    for clip in range(6):
        image, labels = make_textured_scene(clip)
        labels = np.roll(labels, 2 * clip, 1)
        save_pair(tmp_path / "stills", clip, image, labels, "png")
        for frame in range(8):
            save_pair(tmp_path / "clips", f"{clip}_{frame}", image + frame, labels, "png")
    stills, clips = (run_json("eval", BY_COLOUR, tmp_path / name) for name in ("stills", "clips"))
    assert stills["miou_interval"][1] - stills["miou_interval"][0] > 0.1
    assert clips["miou_interval"] == pytest.approx(stills["miou_interval"])


def test_each_images_scores_equal_numpys(tmp_path):
    make_pairs(tmp_path / "data", range(6))
    expected = []
    for seed in range(6):
        truth, predicted = scene(seed)[1], np.roll(scene(seed)[1], seed, 0)
        save(tmp_path / f"out/{seed}.png", predicted)
        iou = [
            np.sum((truth == c) & (predicted == c)) / np.sum((truth == c) | (predicted == c))
            for c in range(3)
        ]
        expected.append(
            {
                "file": f"images/{seed}.png",
                "miou": pytest.approx(np.mean(iou)),
                "pixel_accuracy": pytest.approx(np.mean(truth == predicted)),
                "iou": pytest.approx(iou),
            }
        )
    scores = run_json("eval", "--predictions", tmp_path / "out", tmp_path / "data", "--threads", 4)
    assert scores["per_image"] == expected


def test_a_model_remembers_what_its_ancestors_were_trained_on(tmp_path):
    make_pairs(tmp_path / "first", range(10))
    make_pairs(tmp_path / "grown", range(20))
    make_pairs(tmp_path / "other", range(30, 35))
    first = train(tmp_path / "first", tmp_path / "a")
    train(tmp_path / "other", tmp_path / "b", weights=tmp_path / "a")
    model = tmp_path / "b/model.safetensors"
    assert get_scored_stems(model, tmp_path / "first") == sorted(first.val)
    assert "2 chose a model that it started from" in run("eval", model, tmp_path / "first").stdout
    run("predict", model, tmp_path / "first/images", "--out", tmp_path / "out")
    for scored in ([model], ["--predictions", tmp_path / "out"]):
        scores = run_json("eval", *scored, tmp_path / "first", "--split", "all")
        assert scores["training_images"] == 8

    grown = train(tmp_path / "grown", tmp_path / "c", "--seed", 5, weights=model)
    assert len(grown.val) == 4 and not set(grown.val) & set(first.train)
    assert "warning" not in grown.log


def test_validation_that_an_ancestor_was_trained_on_is_called_so(video, tmp_path):
    for name in video.split.train:
        image, mask = read(video.data / f"images/{name}.jpg"), video.data / f"masks/{name}.png"
        save_pair(tmp_path / "data", name, image, read(mask), "png")
    split = train(tmp_path / "data", tmp_path / "run", weights=video.run)
    assert f"The model in --weights was trained on {len(split.val)} of the" in split.log
    scores = run_json("eval", tmp_path / "run", tmp_path / "data")
    assert scores["images"] == scores["training_images"] == len(split.val)


def test_a_resumed_run_of_an_earlier_version_keeps_its_hold_out(tmp_path):
    make_fixture_data(tmp_path / "splits")
    for split in ("train", "val"):
        shutil.copytree(tmp_path / "splits" / split, tmp_path / "data", dirs_exist_ok=True)
    (tmp_path / "run/checkpoints").mkdir(parents=True)
    checkpoint = tmp_path / "run/checkpoints/step-000000007.safetensors"
    shutil.copy(FIXTURE.with_name("checkpoint-2.safetensors"), checkpoint)
    result = run_json("train", tmp_path / "data", "--resume", tmp_path / "run")
    assert result["iterations"] == FIXTURE_BUDGET
    split = json.loads((tmp_path / "run/split.json").read_text())
    assert set(split["val"]) == {f"images/{number}.png" for number in (9, 10, 11)}


def replace_keeping_times(file):
    status = file.stat()
    save(file.with_name(".new.png"), np.flipud(read(file))).replace(file)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("train/images/3.png", replace_keeping_times, "has changed"),
        ("train/masks/3.png", replace_keeping_times, "has changed"),
        ("val/masks/10.png", replace_keeping_times, "has changed"),
        ("train/masks/3.png", Path.unlink, "was removed"),
        ("train/images/3.png", Path.touch, None),
    ],
)
def test_data_that_changes_stops_the_run(tmp_path, name, change, message):
    data, run_directory = make_fixture_data(tmp_path / "data"), make_fixture_run(tmp_path / "run")
    with started("train", data, "--resume", run_directory, "--checkpoint-every", "0s") as process:
        wait_until(lambda: last_step(run_directory) > FIXTURE_STEP, process)
        change(data / name)
        _, errors = finish(process, 1 if message else 0)
    assert message is None or f"{data / name}: {message} since" in errors


def link_public_files(root, images, masks):
    for kind, pattern in {"images": images, "masks": masks}.items():
        (root / kind).mkdir(parents=True)
        for file in Path(os.environ["FCNSEG_DATA"]).absolute().glob(pattern):
            (root / kind / file.name).symlink_to(file)
    return root


@needs_public_data
@pytest.mark.parametrize(
    ("images", "masks", "min_distance"),
    [
        ("camvid/*/0001TP*.jpg", "camvid/*annot/0001TP*.png", 4),
        ("membrane/image/*", "membrane/label/*", 3),
    ],
)
def test_held_out_public_frames_have_no_neighbor_in_training(tmp_path, images, masks, min_distance):
    data = link_public_files(tmp_path / "data", images, masks)
    order = sorted(get_stems(data.glob("images/*")), key=lambda stem: (len(stem), stem))
    split = train(data, tmp_path / "run", "--scale", 0.25)
    trained, held_out = (list(map(order.index, names)) for names in (split.train, split.val))
    assert get_distance(trained, held_out) >= min_distance
    assert len(held_out) == pytest.approx(len(order) / 5, abs=1)
    assert len(trained) > 0.55 * len(order)
