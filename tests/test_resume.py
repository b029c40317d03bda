"""Checkpoints, signals and `train --resume`."""

import json
import random
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import PROGRAM, QUICK, error_of, make_pairs, read, run, run_json, save
from runs import (
    FIXTURE,
    FIXTURE_BUDGET,
    FIXTURE_STEP,
    SMALL,
    checkpoints,
    ending,
    finish,
    last_step,
    make_fixture_data,
    make_fixture_run,
    metrics,
    started,
    wait_until,
)

EVERY_STEP = ["--checkpoint-every", "0s"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbroken")
    data, folder = make_fixture_data(root / "data"), make_fixture_run(root / "run")
    result = run_json("train", data, "--resume", folder)
    return SimpleNamespace(data=data, run=folder, result=result)


@pytest.fixture
def stopped(tmp_path):
    return make_fixture_run(tmp_path / "run")


def test_a_checkpoint_of_format_1_goes_on(unbroken):
    assert unbroken.result["iterations"] == FIXTURE_BUDGET
    assert unbroken.result["best_miou"] > 0.8
    assert run_json("eval", FIXTURE, unbroken.data)["miou"] < 0.5


def test_a_checkpoint_of_format_2_goes_on(unbroken, tmp_path):
    fixture = FIXTURE.with_name("checkpoint-2.safetensors")
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/step-000000007.safetensors").write_bytes(fixture.read_bytes())
    result = run_json("train", unbroken.data, "--resume", tmp_path)
    assert result["iterations"] == FIXTURE_BUDGET
    assert result["best_miou"] == pytest.approx(unbroken.result["best_miou"], abs=0.05)


def test_ten_kills_change_nothing(unbroken, stopped):
    chance = random.Random(0)
    steps = []
    for kill in range(10):
        before = last_step(stopped)
        with started("train", unbroken.data, "--resume", stopped, *EVERY_STEP) as process:
            goal = min(before + chance.randint(1, 25), FIXTURE_BUDGET)
            if kill % 5:
                wait_until(lambda goal=goal: last_step(stopped) >= goal, process)
            time.sleep(chance.uniform(0, 0.01 if kill % 5 else 0.5))
        steps.append(last_step(stopped))
    assert len(set(steps)) > 2
    run("train", unbroken.data, "--resume", stopped, *EVERY_STEP)
    assert ending(stopped) == ending(unbroken.run)
    assert list(checkpoints(stopped)) == [298, 299, 300]
    assert not list(stopped.rglob("*.partial"))


def test_signals_save_and_stop(tmp_path):
    make_pairs(tmp_path / "data")
    new = ["train", tmp_path / "data", *SMALL, "--batch", 2, "--iters", 60, "--out"]
    run(*new, tmp_path / "unbroken")
    folder = tmp_path / "run"
    with started(*new, folder, "--json") as process:
        wait_until(lambda: last_step(folder) >= 0, process)
        process.terminate()
        out, _ = finish(process, 128 + signal.SIGTERM)
    assert f"stopped after step {last_step(folder)}, and saved" in json.loads(out)["error"]

    with started("train", "--resume", folder, "--progress", "json") as process:
        next(line for line in process.stderr if '"Training"' in line)
        process.send_signal(signal.SIGINT)
        _, errors = finish(process, 128 + signal.SIGINT)
    assert f"fcnseg train --resume {folder}" in errors
    assert 0 < last_step(folder) < 60

    assert "warning" not in run("train", "--resume", folder).stderr
    assert ending(folder) == ending(tmp_path / "unbroken")


def test_a_run_that_was_killed_before_its_first_checkpoint_resumes_or_starts_again(tmp_path):
    make_pairs(tmp_path / "data")
    new = ["train", tmp_path / "data", *QUICK, "--threads", 1, "--out"]
    run(*new, tmp_path / "unbroken")
    with started(*new, tmp_path / "a") as process:
        wait_until(lambda: list(tmp_path.glob("a/[rc]*")), process)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert "; 1 thread" in run("train", "--resume", tmp_path / "a").stderr
    assert ending(tmp_path / "a") == ending(tmp_path / "unbroken")
    if not (tmp_path / "b/model.safetensors").exists():  # The kill may come late.
        run(*new, tmp_path / "b")


def test_a_run_that_fails_before_it_learns_leaves_its_folder_free(tmp_path):
    command = ["train", tmp_path / "data", "--out", tmp_path / "run", *SMALL, "--iters", 20]
    error_of(*command)
    assert not (tmp_path / "run").exists()
    make_pairs(tmp_path / "data")
    assert "diverged" in error_of(*command, "--optimizer", "sgd", "--lr", 1e8, *EVERY_STEP)
    run(*command[:4], "--config", tmp_path / "run/config.yaml", "--lr", 0.01, "--iters", 1)
    assert "--resume" in error_of(*command)


def test_a_folder_of_the_users_own_is_left_alone(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert "already exists" in error_of("train", "data", "--out", tmp_path, *QUICK)
    assert "no checkpoint" in error_of("train", "--resume", tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["config.yaml"]


def test_resuming_a_finished_run_changes_nothing(unbroken):
    before = ending(unbroken.run)
    assert run_json("train", "--resume", unbroken.run) == unbroken.result
    assert ending(unbroken.run) == before


def test_two_runs_cannot_share_a_folder(unbroken, stopped):
    with started("train", unbroken.data, "--resume", stopped, *EVERY_STEP) as process:
        wait_until(lambda: last_step(stopped) > FIXTURE_STEP, process)
        process.send_signal(signal.SIGSTOP)
        assert "in use by another run" in error_of("train", "--resume", stopped)
        assert "in use by another run" in error_of("train", unbroken.data, "--out", stopped)


def test_a_failed_write_leaves_the_last_checkpoint_whole(unbroken, stopped):
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 4; exec "$@"', "sh", PROGRAM]
    command = [*limited, "train", unbroken.data, "--resume", stopped, *EVERY_STEP]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "safetensors: cannot be written" in done.stderr
    assert [f.read_bytes() for f in (stopped / "checkpoints").iterdir()] == [FIXTURE.read_bytes()]


@pytest.mark.parametrize("place", [b'\\"step\\":', b'\\"mean\\":', None])
def test_a_damaged_checkpoint_is_passed_over(unbroken, stopped, place):
    data = bytearray(FIXTURE.read_bytes())
    data[data.index(place) + len(place) if place else -1] ^= 1
    (stopped / "checkpoints/step-000000050.safetensors").write_bytes(data)
    assert "50.safetensors: is damaged" in run("train", unbroken.data, "--resume", stopped).stderr
    assert ending(stopped) == ending(unbroken.run)


def test_a_later_format_is_refused(unbroken, stopped):
    later = FIXTURE.read_bytes().replace(b'run.version":"1"', b'run.version":"9"')
    (stopped / "checkpoints/step-000000050.safetensors").write_bytes(later)
    assert "has checkpoint format 9" in error_of("train", unbroken.data, "--resume", stopped)


def test_changed_data_is_refused_with_what_changed(stopped, tmp_path):
    data = make_fixture_data(tmp_path / "data")
    for kind in ("images", "masks"):
        (data / f"train/{kind}/0.png").rename(data / f"train/{kind}/new.png")
    save(data / "train/images/1.png", 255 - read(data / "train/images/1.png"))
    save(data / "val/masks/9.png", np.flipud(read(data / "val/masks/9.png")))
    (data / "dataset.yaml").write_text("classes: [a, b, c]")
    error = error_of("train", data, "--resume", stopped)
    for change in [
        "1 image added (train/images/new.png)",
        "1 image removed (train/images/0.png)",
        "1 image with another picture (train/images/1.png)",
        "1 image with another mask (val/images/9.png)",
        "the classes were class_0, class_1, class_2, and are a, b, c",
    ]:
        assert change in error
    assert "If the data has moved" in error_of("train", tmp_path / "gone", "--resume", stopped)


def test_a_resumed_run_keeps_its_settings_and_says_what_else_differs(unbroken, stopped):
    command = ["train", unbroken.data, "--resume", stopped]
    assert "iters was 300, not 301" in error_of(*command, "--iters", 301, status=2)
    assert "stays in its folder" in error_of(*command, "--out", unbroken.run, status=2)
    errors = run(*command, "--iters", 300, "--accumulate", 2, "--out", stopped).stderr
    assert "will not end bit for bit" in errors and "accumulate: 1, now 2" in errors
    assert metrics(stopped)[-1]["iteration"] == FIXTURE_BUDGET


def test_a_budget_of_time_counts_what_came_before_the_first_step(tmp_path):
    make_pairs(tmp_path / "data")
    arguments = ["train", tmp_path / "data", "--out", tmp_path / "run", *SMALL, "--time", "1s"]
    with started(*arguments, "--json") as process:
        wait_until((tmp_path / "run").exists, process)
        process.send_signal(signal.SIGSTOP)
        in_time = last_step(tmp_path / "run") < 0
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        out, _ = finish(process)
    assert json.loads(out)["iterations"] == 1 or not in_time
