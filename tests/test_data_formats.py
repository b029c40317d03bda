"""What Ultralytics' and nnU-Net's files say about labels, and formats that are not read."""

import json

import numpy as np
import pytest
import tifffile
from helpers import (
    BY_COLOUR,
    as_values,
    error_of,
    make_pairs,
    messages,
    named_pixels,
    pixels,
    run,
    run_json,
    save,
    scene,
)

NNUNET = "imagesTr/case_{}_0000.png", "labelsTr/case_{}.png"


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def write_dataset_json(root, labels, **more):
    write_text(root / "dataset.json", json.dumps({"labels": labels, "numTraining": 4} | more))


def write_yolo(root, rows, yaml="names: [a, b]\n"):
    for seed in range(2):
        save(root / f"images/{seed}.png", scene(seed)[0])
        lines = [" ".join(f"{number:.6g}" for number in row) for row in rows]
        write_text(root / f"labels/{seed}.txt", "\n".join(lines))
    if yaml:
        write_text(root / "data.yaml", yaml)


@pytest.mark.parametrize("seed", range(8))
def test_label_mapping_is_a_lookup_table_that_starts_as_the_identity(tmp_path, seed):
    random = np.random.default_rng(seed)
    names = ["road", "car", "tree", "sky"]
    sources = [*random.choice(4, 2, replace=False).tolist(), 7, 33, 255][: 4 + seed % 2]
    mapping = {source: int(random.choice([0, 1, 2, 3, 255])) for source in sources}
    table = np.arange(256)
    table[list(mapping)] = list(mapping.values())
    masks = random.choice([0, 1, 2, 3, 7, 33, 255], (3, 6, 8)).astype(np.uint8)
    masks = masks.repeat(8, 1).repeat(8, 2)
    for index, mask in enumerate(masks):
        save(tmp_path / f"images/train/{index}.png", scene(index)[0])
        save(tmp_path / f"masks/train/{index}.png", mask)
    ignored = ["ignore_label", "null", "255", "'ignore_label'"][seed % 4]
    lines = "".join(
        f"  {key}: {ignored if value == 255 else value}\n" for key, value in mapping.items()
    )
    text = f"train: images/train\nnames: {names}\nlabel_mapping:\n  -1: ignore_label\n{lines}"
    write_text(tmp_path / "data.yaml", text)
    counts = np.bincount(table[masks].ravel(), minlength=256)
    for data in (tmp_path, tmp_path / "data.yaml"):
        classes, ignored_count = named_pixels(data)
        assert list(classes.items()) == list(zip(names, counts, strict=False))
        assert ignored_count == counts[255]


def test_masks_dir_and_the_splits_of_data_yaml_are_followed(tmp_path):
    counts = np.zeros(3, int)
    for part, seeds in {"north": [0, 1, 2], "south": [3]}.items():
        images = f"images/{part}/{{}}.png"
        counts += make_pairs(tmp_path, seeds, images, f"ids/{part}/{{}}.png", as_values([5, 9, 6]))
        make_pairs(tmp_path, seeds, images, f"masks/{part}/{{}}.png")
    text = "train: images/north\nval: images/south\nmasks_dir: ids\nnames: [crack]\n"
    write_text(tmp_path / "data.yaml", text + "label_mapping: {5: 0, 6: 1, 9: 1}\n")
    assert run_json("check", tmp_path)["splits"] == {"train": 3, "val": 1}
    assert named_pixels(tmp_path)[0] == {"background": counts[0], "crack": counts[1:].sum()}
    for mapping, expected in {"{5: 2}": "class 2, which 'names' lacks", "{5: x}": "'x'"}.items():
        write_text(tmp_path / "data.yaml", f"{text}label_mapping: {mapping}\n")
        assert expected in error_of("check", tmp_path)


@pytest.mark.parametrize("order", [1, -1])
def test_the_smaller_yolo_polygon_is_on_top(tmp_path, order):
    small = [0, 0.25, 0.25, 0.5, 0.25, 0.5, 0.75, 0.25, 0.75]
    large = [1, 0, 0.5, 1, 0.5, 1, 1, 0, 1]
    write_yolo(tmp_path, [small, large][::order])
    assert pixels(tmp_path)[1:] == [2 * 16 * 24, 2 * (64 * 24 - 16 * 12)]


@pytest.mark.parametrize(
    ("keypoints", "yaml"),
    [
        ([0.6, 0.6, 0.7, 0.6, 0.7, 0.7], "names: [a]\nkpt_shape: [3, 2]\n"),
        ([0.3, 0.3, 0.7, 0.3, 0.7, 0.7, 0, 0], None),
        ([0.3, 0.3, 2, 0.7, 0.3, 1, 0, 0, 0], None),
        ([0.3, 0.3, 1, 0.7, 0.7, 1], "names: [a]\n"),
    ],
)
def test_pose_labels_are_refused(tmp_path, keypoints, yaml):
    write_yolo(tmp_path, [[0, 0.5, 0.5, 0.6, 0.6, *keypoints]], yaml)
    assert "keypoints" in error_of("check", tmp_path)


def test_oriented_boxes_are_refused_unless_declared_as_outlines(tmp_path):
    corners = np.array([[-10, -4], [10, -4], [10, 4], [-10, 4]])
    rotation = np.array([[0.8, 0.6], [-0.6, 0.8]])
    rows = [[0, *((corners @ rotation + [x, 24]) / [64, 48]).ravel()] for x in (16, 48)]
    write_yolo(tmp_path, rows)
    assert "holds oriented boxes" in error_of("check", tmp_path)
    write_text(tmp_path / "data.yaml", "names: [a, b]\ntask: segment\n")
    assert pixels(tmp_path)[1] == pytest.approx(4 * 20 * 8, rel=0.05)
    rows[0][1] += 0.01
    write_yolo(tmp_path, rows)
    run("check", tmp_path)


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({"background": 0, "stone": 2, "leaf": 1}, ["background", "leaf", "stone"]),
        ({"background": "0", "leaf": "1", "stone": [2]}, ["background", "leaf", "stone"]),
        ({"0": "background", "1": "leaf", "2": "stone"}, ["background", "leaf", "stone"]),
        ({"background": 0, "leaf": 1, "ignore": 2}, ["background", "leaf"]),
    ],
)
def test_nnunet_labels(tmp_path, labels, names):
    counts = make_pairs(tmp_path / "Dataset001_X", range(4), *NNUNET)
    write_dataset_json(tmp_path / "Dataset001_X", labels)
    classes, ignored = named_pixels(tmp_path)
    assert list(classes.items()) == list(zip(names, counts, strict=False))
    assert ignored == sum(counts[len(names) :])


def test_nnunet_ignore_label_may_cover_most_pixels(tmp_path):
    counts = make_pairs(tmp_path, range(4), *NNUNET, as_values([2, 0, 1]))
    write_dataset_json(tmp_path, {"background": 0, "leaf": 1, "ignore": 2})
    assert named_pixels(tmp_path) == ({"background": counts[1], "leaf": counts[2]}, counts[0])


def test_nnunet_binary_masks_may_be_black_and_white(tmp_path):
    counts = make_pairs(tmp_path, range(4), *NNUNET, as_values([0, 255, 255]))
    write_dataset_json(tmp_path, {"background": 0, "leaf": 1})
    assert named_pixels(tmp_path) == ({"background": counts[0], "leaf": sum(counts[1:])}, 0)


def test_nnunet_regions_are_classes_unless_they_overlap(tmp_path):
    zeros, ones, twos = make_pairs(tmp_path / "data", range(4), *NNUNET)
    write_dataset_json(tmp_path / "data", {"background": 0, "organ": [1, 2]})
    assert named_pixels(tmp_path / "data")[0] == {"background": zeros, "organ": ones + twos}
    write_dataset_json(tmp_path / "data", {"background": 0, "organ": [1, 2], "tumor": 2})
    results = []
    for reading in error_of("check", tmp_path / "data").split("# Reading ")[1:]:
        write_text(tmp_path / "choice.yaml", "# " + reading)
        results.append(named_pixels(tmp_path / "choice.yaml")[0])
    assert results == [
        {"background": zeros, "organ": ones, "organ+tumor": twos},
        {"background": zeros, "organ": ones + twos},
        {"background": zeros + ones, "tumor": twos},
    ]


def test_nnunet_channel_files_are_refused(tmp_path):
    counts = make_pairs(tmp_path, range(4), *NNUNET)
    make_pairs(tmp_path, range(4), "imagesTr/case_{}_0001.png", NNUNET[1])
    error = error_of("check", tmp_path)
    assert "case_0_0001.png: is a further channel of the case case_0" in error
    write_text(tmp_path / "dataset.yaml", error.strip().splitlines()[-1])
    assert pixels(tmp_path) == counts


def test_supervisely_machine_masks_are_used_and_named(tmp_path):
    counts = make_pairs(tmp_path, range(4), "ds0/img/{}.png", "ds0/masks_machine/{}.png")
    for seed in range(4):
        save(tmp_path / f"ds0/masks_human/{seed}.png", scene(seed, width=128)[0])
    colors = {"stone": [2, 2, 2], "leaf": [1, 1, 1]}
    write_text(tmp_path / "obj_class_to_machine_color.json", json.dumps(colors))
    classes, _ = named_pixels(tmp_path)
    assert list(classes.items()) == list(zip(["background", "leaf", "stone"], counts, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("masks/{}.mat", "MATLAB 5.0", "MATLAB"),
        ("masks/{}.npy", "NUMPY", "NumPy"),
        ("masks/{}.nii.gz", "x", "NIfTI"),
        ("masks/IM{}", "\0" * 128 + "DICM", "DICOM"),
        ("labels/{}.geojson", '{"type": "FeatureCollection"}', "GeoJSON"),
        ("labels/{}.geojson", '[{"geometry": {}, "classification": {}}]', "QuPath"),
        ("ann/{}.png.json", '{"objects": [{"classTitle": "leaf"}]}', "Supervisely"),
        ("export.json", '[{"from_name": "tag", "to_name": "image"}]', "Label Studio"),
        ("via.json", '{"a": {"regions": [{"shape_attributes": {}}]}}', "VIA"),
        ("annotations.xml", '<annotations><image id="0"/></annotations>', "CVAT"),
        ("train.csv", "ImageId,ClassId,EncodedPixels\n", "run-length"),
        ("panoptic.json", '{"annotations": [{"image_id": 0, "segments_info": []}]}', "panoptic"),
    ],
)
def test_unread_label_formats_are_named(tmp_path, name, text, expected):
    for seed in range(8):
        save(tmp_path / f"images/{seed}.png", scene(seed)[0])
        write_text(tmp_path / name.format(seed), text)
    write_text(tmp_path / "backup.zip", "PK")
    error = error_of("check", tmp_path)
    assert expected in error.splitlines()[0]
    assert "that format is not read" in error
    if "/" in name:
        write_text(tmp_path / "dataset.yaml", f"images: images\nmasks: {name.split('/')[0]}\n")
        assert expected in error_of("check", tmp_path).splitlines()[0]


def test_one_hot_masks_are_named(tmp_path):
    def write_one_hot(path, labels):
        path.parent.mkdir(exist_ok=True)
        bands = np.eye(5, dtype=np.uint8)[labels]
        tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig")

    make_pairs(tmp_path, masks="masks/{}.tif", write=write_one_hot)
    assert "one-hot masks" in messages(tmp_path, status=1)


def test_a_stray_unread_file_is_not_blamed(tmp_path):
    make_pairs(tmp_path, range(8), "images/a{}.png", "masks/1{}z.png")
    write_text(tmp_path / "mean.npy", "NUMPY")
    assert "holds no masks that match" in error_of("check", tmp_path)


@pytest.mark.parametrize(("file", "suffix"), [("images/3.png", ".HEIC"), ("masks/3.png", ".npy")])
def test_an_unread_file_that_would_complete_a_pair_is_an_error(tmp_path, file, suffix):
    make_pairs(tmp_path)
    write_text((tmp_path / file).with_suffix(suffix), "x")
    assert messages(tmp_path) == ""
    (tmp_path / file).unlink()
    assert f"3{suffix}: is a " in messages(tmp_path, status=1)


def test_panoptic_segment_ids_are_not_read_as_classes(tmp_path):
    colors = [[0, 0, 0], [200, 1, 0], [9, 0, 200]]
    counts = make_pairs(tmp_path, write=as_values(colors))
    segments = [{"id": r + 256 * g + 65536 * b, "category_id": 1} for r, g, b in colors[1:]]
    annotations = [{"image_id": 0, "file_name": "0.png", "segments_info": segments}]
    write_text(tmp_path / "segments.json", json.dumps({"annotations": annotations}))
    assert "is a COCO panoptic file" in messages(tmp_path, status=1)
    make_pairs(tmp_path)
    assert pixels(tmp_path) == counts


def test_predict_names_an_unread_format(tmp_path):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(32))
    error = error_of("predict", BY_COLOUR, tmp_path / "a.heic", "--out", tmp_path / "out")
    assert "a.heic: is a HEIC image, which is not read" in error
