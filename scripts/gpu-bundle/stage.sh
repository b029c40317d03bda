#!/usr/bin/env bash
# Gathers a GPU bundle from a finished build, with the environment's tools on PATH.
# Usage: stage.sh ENVIRONMENT FOLDER
set -euo pipefail
cd "$(dirname "$0")/../.."

env=$(realpath "$1")
out=$2

# Its build folder stays, and copies keep their times, so that building again is quick.
mkdir -p "$out"
find "$out" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
mkdir "$out"/{layers,lib,third-party}
cp -p scripts/gpu-bundle/{CMakeLists.txt,run} LICENSE docs/gpu.md "$out"
build/bin/fcnseg --version | cut -d' ' -f2 >"$out/VERSION"
{
  find include src/torch bench/origins tests/fixtures -type f ! -name '*.pyc'
  find src tests -name '*.h' ! -path 'src/torch/*'
  printf '%s\n' cmake/{Mpi,Targets}.cmake src/cli/{main,torch_main}.cc \
    bench/{crops,gpu_bench,steps,torch_peer,twins}.py tests/{conftest,helpers,runs,test_gpu}.py
} | xargs -d '\n' cp -p --parents -t "$out"
cp -rp "$env"/include/{fmt,gmock,gtest,nlohmann,yaml-cpp} "$out/third-party"
find build/src -name 'libfcnseg_*.a' ! -path 'build/src/torch/*' -exec cp -p -t "$out/layers" {} +

# What the layers call, and then all that those load.
readelf -d build/bin/fcnseg | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | while read -r name; do
  if [[ -e $env/lib/$name ]]; then echo "$name"; fi
done >"$out/layers/libraries.txt"
gmock_main=$(readelf -d "$env/lib/libgmock_main.so" | sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')
{
  echo "$gmock_main"
  for file in build/bin/fcnseg "$env/lib/$gmock_main"; do
    ldd "$file" | awk '$3 ~ /^\// { print $3 }' | xargs readelf -d "$file"
  done | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'
} | sort -u | while read -r name; do
  [[ -e $env/lib/$name ]] || continue
  file=$(realpath "$env/lib/$name")
  copy=$out/lib/$(basename "$file")
  [[ -e $copy ]] || strip --strip-unneeded --preserve-dates -o "$copy" "$file"
  [[ -e $out/lib/$name ]] || ln -s "$(basename "$file")" "$out/lib/$name"
done
