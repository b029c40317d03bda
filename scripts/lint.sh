#!/usr/bin/env bash
# `make lint` and `make format`. Needs the environment's tools on PATH, and a configured build.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t cpp_files < <(find include src bench examples python tests -name '*.h' -o -name '*.cc' -o -name '*.cu*')

if [[ ${1:-lint} == format ]]; then
  clang-format -i "${cpp_files[@]}"
  ruff check --quiet --select I --fix bench packaging python tests
  ruff format --quiet bench packaging python tests
  exit
fi

clang-format --dry-run --Werror "${cpp_files[@]}"
ruff format --check bench packaging python tests
ruff check bench packaging python tests
mypy
shellcheck scripts/*.sh scripts/gpu-bundle/{run,*.sh} .ci/run
# src/torch/cuda needs CUDA's headers: docs/gpu.md has its command.
printf '%s\n' "${cpp_files[@]}" | grep '\.cc$' | grep -v '^src/torch/cuda/' |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build --quiet
