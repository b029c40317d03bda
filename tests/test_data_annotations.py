"""LabelMe, COCO and YOLO files. Masks are compared pixel by pixel, by scoring the expected ones."""

import base64
import io
import json

import numpy as np
import pytest
from helpers import agreement, error_of, messages, named_pixels, run_json, save, scene
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 200, 150
BOX = [[10, 20], [50, 20], [50, 40], [10, 40]]


def picture(path, seed=0, **options):
    return save(path, scene(seed, WIDTH, HEIGHT)[0], **options)


def dump(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def labelme(path, shapes, **more):
    shapes = [
        {"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes
    ]
    dump(
        path,
        {
            "shapes": shapes,
            "imagePath": f"..\\{path.stem}.jpg",
            "imageWidth": WIDTH,
            "imageHeight": HEIGHT,
        }
        | more,
    )


def coco(path, images, annotations, categories=None):
    dump(
        path,
        {
            "images": [
                {"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT}
                for i, name in enumerate(images)
            ],
            "annotations": [
                {
                    "id": i,
                    "image_id": image,
                    "category_id": category,
                    "segmentation": outline,
                    "bbox": [100, 100, 10, 10],
                }
                for i, (image, category, outline) in enumerate(annotations)
            ],
            "categories": categories or [{"id": 9, "name": "dog"}, {"id": 3, "name": "cat"}],
        },
    )


def star(random):
    angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 30)))
    radii = random.uniform(20, 80, len(angles))[:, None]
    return (random.uniform(20, 140, 2) + radii * np.c_[np.cos(angles), np.sin(angles)]).tolist()


def png_text(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()


@pytest.mark.parametrize("kind", ["polygon", "rectangle", "circle", "linestrip", "point"])
def test_labelme_shapes_are_drawn_as_pillow_draws_them(tmp_path, kind):
    random = np.random.default_rng(0)
    for i in range(20):
        canvas = Image.new("L", (WIDTH, HEIGHT))
        draw = ImageDraw.Draw(canvas)
        points = star(random)[: {"polygon": 99, "linestrip": 3, "point": 1}.get(kind, 2)]
        centre = np.array(points[0])
        radius = 5 if kind == "point" else np.linalg.norm(centre - points[1])
        if kind == "polygon":
            draw.polygon(list(map(tuple, points)), 1, 1)
        elif kind == "rectangle":
            draw.rectangle([*np.min(points, 0), *np.max(points, 0)], 1, 1)
        elif kind == "linestrip":
            draw.line(list(map(tuple, points)), 1, 10)
        else:
            draw.ellipse([*(centre - radius), *(centre + radius)], 1, 1)
        picture(tmp_path / f"data/{i}.jpg", i)
        labelme(tmp_path / f"data/{i}.json", [("a", kind, points)])
        save(tmp_path / f"expected/{i}.png", np.array(canvas))
    assert agreement(tmp_path / "expected", tmp_path / "data") >= 0.999


def test_labelme_classes_void_bitmaps_and_embedded_images(tmp_path):
    picture(tmp_path / "images/a.jpg")
    picture(tmp_path / "images/unlabelled.jpg", 1)
    labelme(
        tmp_path / "json/a.json",
        [("zebra", "polygon", BOX), ("__ignore__", "rectangle", [[0, 0], [1, 2]])],
    )
    bitmap = {
        "label": "ant",
        "shape_type": "mask",
        "points": [[5, 5], [8, 8]],
        "mask": png_text(np.eye(4, dtype=np.uint8)),
    }
    dump(
        tmp_path / "json/b.json",
        {"shapes": [bitmap], "imagePath": "gone.png", "imageData": png_text(scene(2, 20, 20)[0])},
    )
    background = WIDTH * HEIGHT + 400 - 41 * 21 - 10
    classes, ignored = named_pixels(tmp_path)
    assert (list(classes.items()), ignored) == (
        [("background", background), ("ant", 4), ("zebra", 41 * 21)],
        6,
    )
    assert "unlabelled.jpg: has no annotation and is left out" in messages(tmp_path)
    (tmp_path / "labels.txt").write_text("__ignore__\n_background_\nzebra\nlion\n")
    assert list(named_pixels(tmp_path)[0]) == ["background", "zebra", "lion", "ant"]
    assert "'ant', which is not in the list" in messages(tmp_path)


def test_damaged_labelme_files_are_all_reported(tmp_path):
    for i in range(4):
        picture(tmp_path / f"{i}.jpg", i)
        labelme(tmp_path / f"{i}.json", [("a", "polygon", BOX)], imageWidth=WIDTH + (i == 2))
    (tmp_path / "0.json").write_text('{"shapes": [' + "[" * 5000)
    (tmp_path / "1.json").write_text("")
    text = messages(tmp_path, status=1)
    assert text.count("is not a whole and valid annotation file") == 2
    assert "2.json: is drawn for 201x150" in text


@pytest.mark.parametrize("upright", [True, False])
def test_polygons_turn_with_the_picture(tmp_path, upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(tmp_path / "data/a.jpg", exif=exif)
    width, height = (HEIGHT, WIDTH) if upright else (WIDTH, HEIGHT)
    labelme(tmp_path / "data/a.json", [("a", "polygon", BOX)], imageWidth=width, imageHeight=height)
    mask = np.zeros((height, width), np.uint8)
    mask[20:41, 10:51] = 1
    save(tmp_path / "expected/a.png", mask if upright else np.rot90(mask, -1))
    assert agreement(tmp_path / "expected", tmp_path / "data") == 1


def run_lengths(mask):
    edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    return np.diff([0, *edges, mask.size]).tolist()


def compressed(runs):
    text = ""
    for number in [*runs[:3], *np.subtract(runs[3:], runs[1:-2]).tolist()]:
        while not -16 <= number < 16:
            text += chr(48 + 32 + number % 32)
            number //= 32
        text += chr(48 + number % 32)
    return text


def test_coco_run_lengths_are_exact(tmp_path):
    annotations = []
    for i, encode in enumerate([list, compressed] * 3):
        mask = np.random.default_rng(i).random((HEIGHT, WIDTH)) < [0.5, 0.002, 0.998][i % 3]
        picture(tmp_path / f"data/images/{i}.jpg", i)
        annotations.append((i, 9, {"size": [HEIGHT, WIDTH], "counts": encode(run_lengths(mask))}))
        save(tmp_path / f"expected/{i}.png", mask.astype(np.uint8) * 2)
    coco(tmp_path / "data/a.json", [f"{i}.jpg" for i in range(6)], annotations)
    assert agreement(tmp_path / "expected", tmp_path / "data") == 1

    annotations[0][2]["counts"][0] += 1
    coco(tmp_path / "data/a.json", [f"{i}.jpg" for i in range(6)], annotations)
    assert "annotation 0 has run lengths that do not fill" in messages(tmp_path / "data", status=1)


def centres_inside(points):
    x, y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    inside = np.zeros(x.shape, bool)
    for (x0, y0), (x1, y1) in zip(points, [*points[1:], points[0]], strict=True):
        inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside


@pytest.mark.parametrize("style", ["coco", "yolo"])
def test_polygons_hold_the_pixels_whose_centres_they_hold(tmp_path, style):
    random = np.random.default_rng(1)
    polygons = [star(random) for _ in range(20)]
    for i, points in enumerate(polygons):
        picture(tmp_path / f"data/images/{i}.jpg", i)
        save(tmp_path / f"expected/{i}.png", centres_inside(points).astype(np.uint8))
        if style == "yolo":
            numbers = (np.array(points) / [WIDTH, HEIGHT]).ravel()
            (tmp_path / f"data/images/{i}.txt").write_text("0 " + " ".join(map(str, numbers)))
    if style == "coco":
        annotations = [(i, 3, [np.ravel(points).tolist()]) for i, points in enumerate(polygons)]
        coco(tmp_path / "data/a.json", [f"{i}.jpg" for i in range(20)], annotations)
    # COCO rounds to fifths of a pixel, which moves some pixels of each edge.
    assert agreement(tmp_path / "expected", tmp_path / "data") > 0.998


def test_coco_splits_background_boxes_and_hidden_objects(tmp_path):
    for i, name in enumerate(["train2017/a", "train2017/b", "train2017/unlisted", "val2017/a"]):
        picture(tmp_path / f"{name}.jpg", i)
    box, cover = [np.ravel(BOX).tolist()], [[0, 0, 60, 0, 60, 50, 0, 50]]
    coco(
        tmp_path / "annotations/instances_train2017.json",
        ["a.jpg", "b.jpg"],
        [(0, 3, box), (0, 9, cover), (0, 9, [])],
    )
    coco(tmp_path / "annotations/instances_val2017.json", ["a.jpg"], [(0, 3, box)])
    coco(tmp_path / "annotations/person_keypoints_val2017.json", ["a.jpg"], [(0, 9, cover)])
    assert run_json("check", tmp_path)["splits"] == {"train": 2, "val": 1}
    classes = {"background": 3 * WIDTH * HEIGHT - 3900, "cat": 1600, "dog": 2200}
    assert named_pixels(tmp_path) == (classes, 100)
    text = messages(tmp_path)
    assert "unlisted.jpg: has no annotation" in text
    assert "annotation 2 has a box but no outline" in text


def test_roboflows_heading_category_is_no_class(tmp_path):
    categories = [
        {"id": 0, "name": "pets", "supercategory": "none"},
        {"id": 1, "name": "cat", "supercategory": "pets"},
    ]
    for seed, split in enumerate(["train", "valid"]):
        picture(tmp_path / split / "a.jpg", seed)
        coco(
            tmp_path / split / "_annotations.coco.json",
            ["a.jpg"],
            [(0, 1, [np.ravel(BOX).tolist()])],
            categories,
        )
    assert list(named_pixels(tmp_path)[0].items())[1:] == [("cat", 1600)]


def test_two_coco_files_for_the_same_images_need_a_choice(tmp_path):
    picture(tmp_path / "images/a.jpg")
    for name, category in {"old": 3, "new": 9}.items():
        coco(tmp_path / f"{name}.json", ["a.jpg"], [(0, category, [np.ravel(BOX).tolist()])])
    assert "exclude: [./old.json]" in error_of("check", tmp_path)
    (tmp_path / "dataset.yaml").write_text("images: images\nannotations: new.json\n")
    assert named_pixels(tmp_path)[0]["dog"] == 800


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        (
            "{kind}/{split}",
            "path: ../datasets/gone\ntrain: images/train\nval: images/valid\n"
            "names:\n  0: cat\n  1: dog",
        ),
        (
            "{split}/{kind}",
            "train: ../train/images\nval: ../valid/images\nnc: 2\n"
            "names: ['cat', 'dog']\nroboflow: {version: 1}",
        ),
    ],
)
def test_yolo(tmp_path, folder, text):
    for seed, split in enumerate(["train", "train", "valid", "test"]):
        picture(tmp_path / folder.format(kind="images", split=split) / f"{seed}.jpg", seed)
    for seed, split in [(0, "train"), (2, "valid")]:
        label = tmp_path / folder.format(kind="labels", split=split) / f"{seed}.txt"
        label.parent.mkdir(parents=True)
        label.write_bytes(b"1 0.1 0.1 0.5 0.1 0.5 0.5 0.1 0.5\r\n\r\n")
    (tmp_path / "data.yaml").write_text(text)
    for data in (tmp_path, tmp_path / "data.yaml"):
        assert run_json("check", data)["splits"] == {"train": 2, "val": 1}
        assert named_pixels(data)[0] == {
            "background": 3 * WIDTH * HEIGHT - 9600,
            "cat": 0,
            "dog": 9600,
        }
    label.write_text("2 0.1 0.1 0.5 0.1 0.5 0.5\n")
    assert "2.txt: line 1: there is no class 2" in messages(tmp_path, status=1)


def test_boxes_alone_are_refused(tmp_path):
    picture(tmp_path / "a.jpg")
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert "holds no outlines" in error_of("check", tmp_path)
