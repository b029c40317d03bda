"""`cmake --install`, and the examples built against what it installs."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
from helpers import BY_COLOUR, PROGRAM, ROOT, make_pairs, scene

BUILD = Path(PROGRAM).parent.parent


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def test_the_installed_package_serves_the_examples(tmp_path):
    cache = dict(
        line.split("=", 1)
        for line in (BUILD / "CMakeCache.txt").read_text().splitlines()
        if "=" in line
    )
    settings = {name.split(":")[0]: value for name, value in cache.items()}
    cmake = settings["CMAKE_COMMAND"]
    call(cmake, "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    kept = (
        "CMAKE_CXX_COMPILER",
        "CMAKE_MAKE_PROGRAM",
        "CMAKE_BUILD_TYPE",
        "CMAKE_CXX_FLAGS_RELEASE",
    )
    options = [f"-D{name}={settings[name]}" for name in kept]
    call(
        cmake,
        "-GNinja",
        "-S",
        ROOT / "examples",
        "-B",
        tmp_path,
        f"-Dfcnseg_ROOT={prefix}",
        *options,
    )
    call(cmake, "--build", tmp_path)

    image, labels = scene(0)
    printed = call(tmp_path / "count_pixels", BY_COLOUR, "64x48", input=2 * image.tobytes())
    assert printed == 2 * "grey={} red={} green={} \n".format(*np.bincount(labels.ravel()))

    make_pairs(tmp_path / "data")
    scores = json.loads(call(tmp_path / "train_and_score", tmp_path / "data", tmp_path / "run", 1))
    by_program = call(prefix / "bin/fcnseg", "eval", tmp_path / "run", tmp_path / "data", "--json")
    assert scores == json.loads(by_program)
    call(
        prefix / "bin/fcnseg",
        "train",
        "--config",
        tmp_path / "run/config.yaml",
        tmp_path / "data",
        "--out",
        tmp_path / "again",
    )


def test_no_two_libraries_define_one_function():
    """The linker would take the first that it met, without a word."""
    listing = call("nm", "--demangle", *BUILD.glob("src/*/libfcnseg_*.a"))
    owners = {}
    for part in listing.split("\n\n"):
        for name in set(re.findall(r" T (.+)", part)):
            owners.setdefault(name, []).append(part.split()[0])
    assert len(owners) > 100
    assert {name: files for name, files in owners.items() if len(files) > 1} == {}
