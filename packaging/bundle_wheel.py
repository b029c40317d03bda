"""Makes a wheel self-contained: bundle_wheel.py WHEEL OUT_FOLDER.

auditwheel would leave out libstdc++, of which conda-forge's libraries need a newer one than most
systems have. Two copies in one process clash over some symbols, so here they get private names.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FROM_THE_SYSTEM = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|util|gcc_s)\.so")


def call(*command: object) -> str:
    return subprocess.run(
        [*map(str, command)], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def needed_libraries(binaries: list[Path]) -> dict[str, Path]:
    """The files of this environment that they need, by each name that is asked for."""
    libraries: dict[str, Path] = {}
    unread = list(binaries)
    while unread:
        for name in call("patchelf", "--print-needed", unread.pop()).split():
            if name not in libraries and not FROM_THE_SYSTEM.match(name):
                libraries[name] = Path(sys.prefix, "lib", name).resolve(strict=True)
                unread.append(libraries[name])
    return libraries


def private_symbols(library: Path) -> str:
    """A line with the old and the new name of each symbol."""
    listing = call("nm", "--dynamic", "--defined-only", library)
    names = set(re.findall(r" [^A] ([^@\s]+)", listing))
    return "".join(f"{name} fcnseg{name}\n" for name in sorted(names))


def bundle(root: Path, scratch: Path) -> str:
    """Changes the unpacked wheel, and returns its platform tag."""
    (module,) = root.glob("fcnseg/_core*.so")
    (program,) = root.glob("*.data/scripts/fcnseg")
    (python,) = re.findall(r"cpython-3(\d+)", module.name)
    # GDAL is loaded on demand, by its soname with the private prefix.
    gdal = Path(sys.prefix, "lib/libgdal.so").resolve(strict=True)
    gdal_soname = call("patchelf", "--print-soname", gdal).strip()
    libraries = needed_libraries([module, program, gdal]) | {gdal_soname: gdal}
    private_names = {path: f"fcnseg-{path.name}" for path in libraries.values()}
    private_names[gdal] = f"fcnseg-{gdal_soname}"
    symbols = scratch / "symbols"
    symbols.write_text(private_symbols(libraries["libstdc++.so.6"]))

    folder = root / "fcnseg/_libs"
    folder.mkdir()
    search_paths = {
        module: "$ORIGIN/_libs",
        program: f"$ORIGIN/../lib/python3.{python}/site-packages/fcnseg/_libs",
    }
    proj_directory = folder.parent / "share/proj"  # Where it is looked for, relative to PROJ.
    proj_directory.mkdir(parents=True)
    shutil.copyfile(Path(sys.prefix, "share/proj/proj.db"), proj_directory / "proj.db")
    for path, private_name in private_names.items():
        copy = shutil.copyfile(path, folder / private_name)
        call("strip", "--strip-unneeded", copy)
        call("patchelf", "--set-soname", copy.name, copy)
        search_paths[copy] = "$ORIGIN"
    renames = []
    for name, path in libraries.items():
        renames += ["--replace-needed", name, private_names[path]]
    for binary, search_path in search_paths.items():
        call("patchelf", *renames, binary)
        call("patchelf", "--force-rpath", "--set-rpath", search_path, binary)
        call("patchelf", "--rename-dynamic-symbols", symbols, binary)

    glibc = max(map(int, re.findall(r"GLIBC_2\.(\d+)", call("objdump", "-p", *search_paths))))
    return f"manylinux_2_{glibc}_{call('uname', '-m').strip()}"


def main(wheel: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        call("wheel", "unpack", wheel, "--dest", scratch)
        (root,) = scratch.iterdir()
        platform = bundle(root, scratch)
        call("wheel", "pack", root, "--dest-dir", scratch)
        call("wheel", "tags", "--remove", "--platform-tag", platform, *scratch.glob("*.whl"))
        (bundled,) = scratch.glob("*.whl")
        out.mkdir(parents=True, exist_ok=True)
        print(shutil.copy(bundled, out))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
