"""`train` as several ranks on the CPU."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import PROGRAM, error_of, make_pairs, run, run_json
from runs import (
    FIXTURE_BUDGET,
    FIXTURE_STEP,
    SMALL,
    ending,
    finish,
    last_step,
    last_weights,
    make_fixture_data,
    make_fixture_run,
    metrics,
    started,
    wait_until,
)

pytestmark = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")

MPIRUN = ["mpirun", "-n", 2, "--bind-to", "none", "--oversubscribe", "--allow-run-as-root"]
ON_ONE_HOST = [*MPIRUN, "--mca", "btl", "^tcp"]
ONE_STEP = [*SMALL, "--device", "cpu", "--optimizer", "sgd", "--batch", 5, "--iters", 1]
TWO_RANKS = ["--gpus", 2, "--device", "cpu", "--threads", 1]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    root = tmp_path_factory.mktemp("alone")
    make_pairs(root / "data", range(13))
    run("train", root / "data", "--out", root / "run", *ONE_STEP)
    return root


def assert_trains_as_one_process(launcher, alone, folder):
    """In float32. ranks_test.cc compares in float64, and for longer."""
    arguments = ["train", alone / "data", "--out", folder, *ONE_STEP, "--json"]
    with started(*arguments, prefix=launcher) as process:
        out, errors = finish(process)
    assert errors.count("2 ranks, each with 1 thread") == 1
    ours, expected = metrics(folder)[0], metrics(alone / "run")[0]
    assert ours["loss"] == pytest.approx(expected["loss"], rel=1e-5)
    weights = last_weights(folder)
    for name, values in last_weights(alone / "run").items():
        np.testing.assert_allclose(weights[name], values, atol=1e-4, err_msg=name)
    scores = run_json("eval", folder, alone / "data")
    assert scores["miou"] == json.loads(out)["best_miou"]
    for key in ("iou", "pixels"):
        assert [c[key] for c in scores["classes"]] == [c[key] for c in ours["classes"]]


def test_two_ranks_train_as_one_process(alone, tmp_path):
    assert_trains_as_one_process(ON_ONE_HOST, alone, tmp_path / "run")


@contextlib.contextmanager
def two_hosts():
    """Two network namespaces, joined by nothing but a cable."""
    names = [f"fcnseg-{os.getpid()}-{number}" for number in (1, 2)]

    def ip(line):
        subprocess.run(["ip", *line.split()], check=True, capture_output=True)

    with contextlib.ExitStack() as cleanup:
        try:
            for name in names:
                ip(f"netns add {name}")
                cleanup.callback(ip, f"netns delete {name}")
            ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
            for number, name in enumerate(names, start=1):
                ip(f"-n {name} address add 192.0.2.{number}/24 dev cable")
                ip(f"-n {name} link set cable up")
                ip(f"-n {name} link set lo up")
                ip(f"netns exec {name} unshare --uts hostname {name}")
        except (OSError, subprocess.CalledProcessError) as error:
            pytest.skip(f"network namespaces cannot be made here: {error}")
        yield names


def test_ranks_on_two_hosts_train_together(alone, tmp_path):
    with two_hosts() as (first, second):
        remote_shell = tmp_path / "remote-shell"
        enter = f"ip netns exec {second} unshare --uts"
        remote_shell.write_text(f'#!/bin/sh\nshift\nexec {enter} sh -c "hostname second; $*"\n')
        remote_shell.chmod(0o755)
        on_first = ["ip", "netns", "exec", first]
        hosts = ["--host", "192.0.2.1,192.0.2.2", "--prtemca", "plm_ssh_agent", remote_shell]
        over_tcp = ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
        launcher = [*on_first, *MPIRUN, *hosts, *over_tcp]
        assert_trains_as_one_process(launcher, alone, tmp_path / "run")
        counter = [*on_first, "cat", "/sys/class/net/cable/statistics/rx_bytes"]
        assert int(subprocess.check_output(counter)) > 40e6  # The gradients.


def descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return children + [pid for child in children for pid in descendants(child)]


def is_running(pid):
    with contextlib.suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def test_ranks_that_are_killed_or_stopped_end_as_unbroken_ones(tmp_path):
    data = make_fixture_data(tmp_path / "data")
    unbroken, folder = (make_fixture_run(tmp_path / name) for name in ("unbroken", "run"))
    assert "ranks: 1, now 2" in run("train", data, "--resume", unbroken, *TWO_RANKS).stderr

    command = ["train", data, "--resume", folder, *TWO_RANKS, "--checkpoint-every", "0s"]
    with started(*command) as process:
        wait_until(lambda: last_step(folder) > FIXTURE_STEP, process)
        ranks = descendants(process.pid)[1:]
        assert len(ranks) == 2
        os.kill(ranks[1], signal.SIGKILL)
        killed = time.monotonic()
        process.communicate(timeout=60)
    assert process.returncode != 0 and not any(map(is_running, ranks))
    print(f"All had exited {time.monotonic() - killed:.1f} s after the kill.")

    before = last_step(folder)
    with started(*command, "--json") as process:
        wait_until(lambda: last_step(folder) > before, process)
        os.killpg(process.pid, signal.SIGINT)  # As Ctrl-C does.
        out, _ = finish(process, 128 + signal.SIGINT)
    assert f"stopped after step {last_step(folder)}, and saved" in json.loads(out)["error"]
    assert last_step(folder) < FIXTURE_BUDGET

    run("train", "--resume", folder, *TWO_RANKS)
    assert ending(folder) == ending(unbroken)


@pytest.mark.parametrize(("others", "message"), [("missing", "missing"), ("", "rank 1 has other")])
def test_a_rank_without_the_same_data_ends_them_all(alone, tmp_path, others, message):
    make_pairs(tmp_path, range(20, 33))
    options = ["--out", tmp_path / "run", *ONE_STEP]
    first = ["mpirun", *ON_ONE_HOST[3:], "-n", 1, PROGRAM, "train", alone / "data", *options]
    with started("train", tmp_path / others, *options, prefix=[*first, ":", "-n", 1]) as process:
        _, errors = finish(process, 1)
    assert message in errors


def test_each_rank_needs_a_sample(alone, tmp_path):
    arguments = ["train", alone / "data", "--out", tmp_path / "run", *TWO_RANKS, "--batch", 1]
    assert "give 2 or more" in error_of(*arguments, status=2)
