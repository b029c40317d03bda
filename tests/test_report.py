"""report.html and TensorBoard's files."""

import base64
import io
import re
import struct
from html.parser import HTMLParser

import numpy as np
import pytest
from helpers import error_of, read, run, run_json, save, scene
from PIL import Image
from runs import make_fixture_data, make_fixture_run, metrics


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(file.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data + "\n"

    def all(self, tag, attribute):
        return [found[attribute] for name, found in self.tags if name == tag and attribute in found]


def test_a_runs_report_has_its_curves_and_its_best_model(tmp_path):
    folder = make_fixture_run(tmp_path / "run")
    run("train", make_fixture_data(tmp_path / "data"), "--resume", folder)
    page, lines = Page(folder / "report.html"), metrics(folder)
    best = max(lines, key=lambda line: (line["miou"], line["iteration"]))
    assert f"the saved model, of step {best['iteration']}," in page.text
    assert f"Mean IoU {best['miou']:.3f}" in page.text
    assert "{:.3f} to {:.3f}".format(*best["miou_interval"]) in page.text
    for line in lines:
        assert all(
            f"step {line['iteration']}: {line[k]:.4g}\n" in page.text for k in ("loss", "lr")
        )


def test_evals_report_agrees_with_numpy_and_keeps_names_as_text(trained, tmp_path):
    data, file = tmp_path / "data", tmp_path / "new/report.html"
    name = "<script>&\"'{}"
    counts, ious = np.zeros((3, 3), int), {}
    for number in range(12):
        image, labels = scene(100 + number)
        save(data / f"images/{name}{number}.png", image)
        save(data / f"masks/{name}{number}.png", np.roll(labels, number, axis=1))
    run("predict", trained.run, data / "images", "--out", tmp_path / "masks")
    for mask in (data / "masks").iterdir():
        own = np.zeros((3, 3), int)
        np.add.at(own, (read(mask), read(tmp_path / "masks" / mask.name)), 1)
        ious[mask.stem] = np.mean(own.diagonal() / (own.sum(0) + own.sum(1) - own.diagonal()))
        counts += own

    scores = run_json("eval", trained.run, data, "--report", file)
    assert scores["miou_interval"][0] < scores["miou"] < scores["miou_interval"][1]
    page = Page(file)
    assert page.all("td", "title") == [f"{count} pixels" for count in counts.ravel()]
    ranked = [f"{stem}: mean IoU {ious[stem]:.3f}" for stem in sorted(ious, key=ious.get)]
    assert re.findall(".*: mean IoU .*", page.text) == ranked[:3] + ranked[4:7] + ranked[9:]
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    sources = [source.removeprefix("data:image/jpeg;base64,") for source in page.all("img", "src")]
    assert [Image.open(io.BytesIO(base64.b64decode(s))).size for s in sources] == [(320, 240)] * 27

    assert "already exists" in error_of("eval", trained.run, data, "--report", file)
    run("eval", trained.run, data, "--report", file, "--overwrite")
    assert ".html" in error_of("eval", trained.run, data, "--report", mask, "--overwrite", status=2)


def test_class_names_stay_text(tmp_path):
    data = make_fixture_data(tmp_path / "data")
    (data / "dataset.yaml").write_text("classes: ['</section>', '<script>', 'a&amp;b']")
    run("train", data, "--out", tmp_path / "run", "--weights", "none", "--iters", 1, "--batch", 1)
    page = Page(tmp_path / "run/report.html")
    assert all(page.text.count(name) == 3 for name in ("</section>", "<script>", "a&amp;b"))


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def records(data):
    def take(size):
        part, (stored,) = stream.read(size), struct.unpack("<I", stream.read(4))
        crc = crc32c(part)
        assert stored == ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
        return part

    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield take(*struct.unpack("<Q", take(8)))


def test_tensorboards_files_hold_each_validation(trained):
    assert crc32c(b"123456789") == 0xE3069283  # The published check value.
    files = sorted(trained.run.glob("tensorboard/*tfevents*"))
    for file, line in zip(files, metrics(trained.run), strict=True):
        version, event = records(file.read_bytes())
        assert version.endswith(b"brain.Event:2")
        assert event[9:11] == bytes([0x10, line["iteration"]])
        red = line["classes"][1]["iou"]
        for tag, value in {"train/loss": line["loss"], "val_iou/red": red}.items():
            after = event.partition(tag.encode() + b"\x15")[2]
            assert struct.unpack_from("<f", after) == (pytest.approx(value),)
