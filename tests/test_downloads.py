"""Pretrained weights and micromamba, fetched from a server on loopback."""

import hashlib
import json
import os
import platform
import shutil
import socket
import struct
import subprocess

import numpy as np
import pytest
from checkpoints import read_safetensors, write_safetensors
from helpers import ROOT, error_of, make_pairs, run, run_json

REPOSITORY = "owner/name"
ADDRESS = f"/{REPOSITORY}/resolve/main/model.safetensors"
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("HF_", "MAMBA_", "CONDA_")) and "proxy" not in name.lower()
}


def first_filter(model):
    (length,) = struct.unpack_from("<Q", model)
    start, end = json.loads(model[8 : 8 + length])["backbone.conv1.weight"]["data_offsets"]
    return np.frombuffer(model[8 + length + start : 8 + length + end], np.float32)


@pytest.fixture
def weights(trained):
    return (trained.run / "model.safetensors").read_bytes()


@pytest.fixture
def env(server, tmp_path):
    return CLEAN | {
        "HF_HOME": str(tmp_path / "home"),
        "HF_ENDPOINT": server.url + "/",
        "FCNSEG_DOWNLOAD_RETRIES": "0",
    }


@pytest.fixture
def train(tmp_path):
    make_pairs(tmp_path / "data")
    options = ["--model", "unet-resnet18", "--iters", 1, "--lr", 1e-12, "--crop", "32x32"]
    return ["train", tmp_path / "data", *options, "--weights", REPOSITORY, "--out"]


def list_weight_requests(server):
    return [path for path in server.requests if not path.endswith(".json")]


def write_files(directory, files):
    for name, contents in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(contents)


def with_weights(train, source):
    """The arguments with another --weights, or for None with the default."""
    return [*train[:-3], *(["--weights", source] if source else []), "--out"]


def test_weights_are_downloaded_once_and_used(server, weights, env, train, tmp_path):
    server.files = {ADDRESS: "/blob", "/blob": weights}
    run(*train, tmp_path / "first", env=env)
    run(*train, tmp_path / "second", env=env)
    assert list_weight_requests(server) == [ADDRESS, "/blob"]
    model = (tmp_path / "second/model.safetensors").read_bytes()
    np.testing.assert_allclose(first_filter(model), first_filter(weights), atol=1e-8)


@pytest.mark.parametrize("fault", ["not found", "cut short", "a login page"])
def test_a_failed_download_leaves_nothing(server, weights, env, train, tmp_path, fault):
    if fault != "not found":
        server.files[ADDRESS] = weights if fault == "cut short" else b"<html>Sign in</html>"
    server.missing = 1000 if fault == "cut short" else 0
    assert server.url + ADDRESS in error_of(*train, tmp_path / "run", env=env)
    assert [file for file in (tmp_path / "home").rglob("*") if file.is_file()] == []
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_a_proxy_is_used(server, weights, env, train, tmp_path, variable):
    server.files[server.url + ADDRESS] = weights  # Only a proxy is sent the whole address.
    run(*train, tmp_path / "run", env=env | {variable: server.url})


def test_the_hubs_own_cache_serves_offline(server, weights, env, train, tmp_path):
    env["HF_HUB_OFFLINE"] = "1"
    assert "HF_HUB_OFFLINE" in error_of(*train, tmp_path / "run", env=env)
    files = {"refs/main": b"abc", "refs/v1": b"abc", "snapshots/abc/model.safetensors": weights}
    write_files(tmp_path / "home/hub/models--owner--name", files)
    for suffix in ("", "@v1", "@abc"):
        run(*with_weights(train, REPOSITORY + suffix), tmp_path / f"run{suffix}", env=env)
    assert "HF_HUB_OFFLINE" in error_of(
        *with_weights(train, REPOSITORY + "@v2"), tmp_path / "v2", env=env
    )
    assert server.requests == []


def test_revision_has_its_own_url_and_cache(server, weights, env, train, tmp_path):
    write_files(tmp_path / "home/fcnseg/owner--name", {"model.safetensors": weights})
    address = ADDRESS.replace("main", "refs%2Fpr%2F1")
    server.files[address] = weights
    for name in ("first", "second"):
        run(*with_weights(train, REPOSITORY + "@refs/pr/1"), tmp_path / name, env=env)
    assert list_weight_requests(server) == [address]


@pytest.mark.parametrize("is_cached", [True, False])
def test_checksum_lets_the_main_branch_serve(server, weights, env, train, tmp_path, is_cached):
    if is_cached:
        write_files(tmp_path / "home/fcnseg/owner--name", {"model.safetensors": weights})
    server.files[ADDRESS] = weights
    source = f"{REPOSITORY}@v1#sha256={hashlib.sha256(weights).hexdigest()}"
    run(*with_weights(train, source), tmp_path / "run", env=env)
    expected = [] if is_cached else [ADDRESS.replace("main", "v1"), ADDRESS]
    assert list_weight_requests(server) == expected


def test_cached_weights_need_no_config_from_the_network(server, env, train, tmp_path):
    run(*with_weights(train, "none"), tmp_path / "source")
    tensors = read_safetensors(tmp_path / "source/model.safetensors")
    cache = tmp_path / "home/fcnseg/owner--name"
    cache.mkdir(parents=True)
    write_safetensors(cache / "model.safetensors", tensors)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        endpoint = {"HF_ENDPOINT": f"http://127.0.0.1:{closed_port.getsockname()[1]}"}
        assert "continuing without it" in run(*train, tmp_path / "down", env=env | endpoint).stderr
    for name in ("first", "second"):
        run(*train, tmp_path / name, env=env)
    assert server.requests.count(ADDRESS.replace("model.safetensors", "config.json")) == 1


def test_default_backbone_is_pinned(server, weights, env, train, tmp_path):
    repository, commit = run_json("info", "unet-resnet18")["pretrained"].split("@")
    assert len(commit) == 40
    server.files[f"/{repository}/resolve/{commit}/model.safetensors"] = weights
    cache = tmp_path / "home/fcnseg" / repository.replace("/", "--")
    write_files(cache, {"model.safetensors": weights})
    arguments = [*with_weights(train, None), tmp_path / "run"]
    assert "does not match its published checksum" in error_of(*arguments, env=env)
    assert "checksum differs" in run(*arguments, env=env | {"HF_HUB_OFFLINE": "1"}).stderr


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "Bearer in-home"),
        ({"XDG_CACHE_HOME": "~/xdg"}, "Bearer in-xdg"),
        ({"HF_HOME": "$HOME/xdg/huggingface"}, "Bearer in-xdg"),
        ({"HF_TOKEN_PATH": "${HOME}/own"}, "Bearer in-own"),
        ({"HF_TOKEN_PATH": "~/missing"}, None),
        ({"HF_TOKEN": "new\n", "HUGGING_FACE_HUB_TOKEN": "old"}, "Bearer new"),
        ({"HF_TOKEN": "", "HUGGING_FACE_HUB_TOKEN": "old"}, "Bearer old"),
        ({"HF_TOKEN": "new", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "True"}, None),
    ],
)
def test_token_goes_to_the_endpoint_only(server, train, tmp_path, variables, expected):
    files = {".cache/huggingface/token": b"in-home\n", "xdg/huggingface/token": b"in-xdg"}
    write_files(tmp_path, files | {"own": b" in-own\r\n"})
    server.files[ADDRESS] = server.url.replace("127.0.0.1", "localhost") + "/blob"
    env = {"HOME": str(tmp_path), "HF_ENDPOINT": server.url} | variables
    assert "404" in error_of(*train, tmp_path / "run", env=env)
    assert server.authorizations == [expected, None]


def test_download_timeout(env, train, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{silent_server.getsockname()[1]}"
        error = error_of(*train, tmp_path / "run", env=env | {"HF_HUB_DOWNLOAD_TIMEOUT": "1"})
    assert "the last 1 seconds" in error


def test_another_backbones_weights_are_refused(trained, env, train, tmp_path):
    train[train.index("unet-resnet18")] = "unet-resnet34"
    arguments = with_weights(train, trained.run / "model.safetensors")
    error = error_of(*arguments, tmp_path / "run", env=env)
    assert "layer1.2.conv1.weight is missing" in error


@pytest.mark.parametrize("intact", [True, False])
def test_micromamba_is_fetched_where_no_conda_is_installed(server, tmp_path, intact):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in "bash curl wget uname dirname mkdir cut sha256sum chmod mv rm".split():  # noqa: SIM905
        if found := shutil.which(name):
            (tools / name).symlink_to(found)
    program = f'#!/bin/sh\necho "$@" > {tmp_path}/arguments\n'.encode()
    name = "/micromamba-linux-" + ("64" if platform.machine() == "x86_64" else "aarch64")
    server.files[name] = program if intact else program + b"#"
    server.files[name + ".sha256"] = hashlib.sha256(program).hexdigest().encode() + b"\n"

    done = subprocess.run(
        [ROOT / "scripts/make-env.sh", "environment.yml", tmp_path / "deps/env"],
        env=CLEAN | {"PATH": str(tools), "MICROMAMBA_RELEASES": server.url},
        capture_output=True,
        text=True,
    )
    if intact:
        assert done.returncode == 0, done.stderr
        assert f"--prefix {tmp_path}/deps/env" in (tmp_path / "arguments").read_text()
    else:
        assert done.returncode == 1 and "checksum" in done.stderr
        assert list((tmp_path / "deps/micromamba").iterdir()) == []
