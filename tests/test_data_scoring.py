"""`eval --predictions`, and models scored on data that numbers its classes another way."""

import json

import numpy as np
import pytest
from helpers import QUICK, as_values, error_of, make_pairs, read, run, run_json, save, scene

ADE = {
    "images": "images/validation/ADE_val_{:08}.jpg",
    "masks": "annotations/validation/ADE_val_{:08}.png",
}


def scores(*arguments):
    return run_json("eval", *arguments) | {"protocol": None}


def predictions(folder, values, name="{}.png", seeds=range(4), **options):
    for seed in seeds:
        as_values(values, **options)(folder / name.format(seed), scene(seed)[1])
    return folder


def labelme_boxes(folder, seeds, names):
    for seed in seeds:
        image, labels = scene(seed)
        save(folder / f"{seed}.png", image)
        corners = [np.argwhere(labels == label)[[0, -1], ::-1].tolist() for label in (1, 2)]
        shapes = [
            {"label": name, "shape_type": "rectangle", "points": points}
            for name, points in zip(names, corners, strict=True)
            if name
        ]
        (folder / f"{seed}.json").write_text(json.dumps({"shapes": shapes}))


@pytest.mark.parametrize(
    "layout", ["ade20k", "colours", "white background", "same stems", "labelme", "only"]
)
def test_predict_then_scoring_equals_eval(tmp_path, layout):
    data, images, options = tmp_path / "data", tmp_path / "data/images", []
    if layout == "ade20k":
        make_pairs(data, write=as_values([1, 150, 0]), **ADE)
        make_pairs(data, [5, 6], *(path.replace("validation", "training") for path in ADE.values()))
    elif layout == "same stems":
        make_pairs(data, images="images/{}/0.png", masks="masks/{}/0.png")
    elif layout == "labelme":
        labelme_boxes(images, range(4), ["b", "a"])
    else:
        values = {"colours": [[0, 0, 9], [200, 0, 0], [0, 99, 0]], "only": [0, 1, 2]}
        make_pairs(data, write=as_values(values.get(layout, [255, 0, 0])))
        options = ["--only", "class_2"] if layout == "only" else []
    run("train", data, "--out", tmp_path / "run", "--threads", 1, *QUICK, *options)
    run("predict", tmp_path / "run", images, "--out", tmp_path / "out", "--overlay")
    for split in ([], ["--split", "all"]):
        assert scores("--predictions", tmp_path / "out", data, *split) == scores(
            tmp_path / "run", data, *split
        )


def test_a_lone_val_split_is_trained_on_and_only_its_held_out_part_is_scored(tmp_path):
    make_pairs(tmp_path / "data/val", range(5))
    assert (
        "only split is val"
        in run("train", tmp_path / "data", "--out", tmp_path / "run", *QUICK).stderr
    )
    result = scores(tmp_path / "run", tmp_path / "data")
    assert (result["images"], result["training_images"]) == (1, 0)


def test_a_split_without_the_last_class_shifts_no_names(tmp_path):
    make_pairs(tmp_path / "data/train")
    counts = make_pairs(tmp_path / "data/val", [9], write=as_values([0, 1, 0]))
    (tmp_path / "data/classes.txt").write_text("cat\ndog\n")
    run("train", tmp_path / "data", "--out", tmp_path / "run", *QUICK)
    classes = scores(tmp_path / "run", tmp_path / "data")["classes"]
    assert [(c["name"], c["pixels"]) for c in classes[1:]] == [("cat", counts[1]), ("dog", 0)]


@pytest.mark.parametrize(
    ("values", "reading"), [([0, 1, 2], "class numbers"), ([1, 2, 3], "own values")]
)
def test_an_off_by_one_is_inferred(tmp_path, values, reading):
    make_pairs(tmp_path / "data", write=as_values([1, 2, 3]), **ADE)
    folder = predictions(tmp_path / "out", values, "ADE_val_{:08}.png")
    done = run("eval", "--predictions", folder, tmp_path / "data", "--json")
    assert json.loads(done.stdout)["miou"] == 1
    assert reading in done.stderr.partition("The predictions hold")[2].partition(":")[0]


def test_unclear_predictions_need_a_choice_and_void_is_a_miss(tmp_path):
    counts = make_pairs(tmp_path / "data", write=as_values([1, 2, 3]), **ADE)
    arguments = [
        "--predictions",
        predictions(tmp_path / "out", [50, 2, 0], "ADE_val_{:08}.png"),
        tmp_path / "data",
    ]
    assert "--values numbers or --values data" in error_of("eval", *arguments)
    assert scores(*arguments, "--values", "data")["pixel_accuracy"] == counts[1] / sum(counts)


@pytest.mark.parametrize(
    ("truth", "predicted", "name"),
    [
        ([0, 1, 1], [0, 255, 255], "{}_pred.png"),
        ([0, 255, 255], [0, 1, 1], "{}.bmp"),
        ([255, 0, 0], [255, 0, 0], "{}.jpg"),
        ([[0, 0, 0], [9, 0, 200], [200, 0, 0]], [0, 1, 2], "deeper/{}.png"),
        ([0, 1, 2], [[0, 0, 0], [128, 0, 0], [0, 128, 0]], "{}.png"),
    ],
)
def test_other_tools_encodings(tmp_path, truth, predicted, name):
    make_pairs(tmp_path / "data", write=as_values(truth))
    assert (
        scores("--predictions", predictions(tmp_path / "out", predicted, name), tmp_path / "data")[
            "miou"
        ]
        == 1
    )


def test_missing_and_misfitting_predictions_are_errors(tmp_path):
    make_pairs(tmp_path / "data/val")
    arguments = [
        "eval",
        "--predictions",
        predictions(tmp_path / "out", [0, 1, 2], seeds=range(3)),
        tmp_path / "data",
    ]
    assert "3.png: has no prediction" in error_of(*arguments)
    save(tmp_path / "out/3.png", read(tmp_path / "out/2.png")[1:])
    save(tmp_path / "out/2.png", np.full((48, 64), 9, np.uint8))
    error = error_of(*arguments)
    assert "3.png: is 64x47" in error
    assert "2.png: holds the unknown label 9" in error
    error_of(*arguments, "extra", status=2)


def test_classes_go_by_name_in_other_data(trained, tmp_path):
    counts = make_pairs(tmp_path / "masks", [50, 51], write=as_values([2, 0, 1]))
    (tmp_path / "masks/_classes.csv").write_text("0,Red\n1,Green\n2,Grey\n")
    assert [c["pixels"] for c in scores(trained.run, tmp_path / "masks")["classes"]] == counts

    labelme_boxes(tmp_path / "first", range(4), ["ant", "bee"])
    labelme_boxes(tmp_path / "no ants", [50, 51], [None, "bee"])
    labelme_boxes(tmp_path / "wasps", [50, 51], ["wasp", "bee"])
    run("train", tmp_path / "first", "--out", tmp_path / "all", *QUICK)
    run("train", tmp_path / "first", "--out", tmp_path / "bees", "--only", "bee", *QUICK)
    rest = sum(counts[:2])
    assert [c["pixels"] for c in scores(tmp_path / "all", tmp_path / "no ants")["classes"]] == [
        rest,
        0,
        counts[2],
    ]
    assert "holds the class 'wasp', which the model lacks" in error_of(
        "eval", tmp_path / "all", tmp_path / "wasps"
    )
    assert [c["pixels"] for c in scores(tmp_path / "bees", tmp_path / "wasps")["classes"]] == [
        rest,
        counts[2],
    ]
    assert "only: bee" in (tmp_path / "bees/config.yaml").read_text()
