#!/usr/bin/env bash
# Creates the conda-forge environment that a file describes, replacing an older one.
# Usage: make-env.sh ENVIRONMENT_FILE PREFIX
set -euo pipefail

spec=$1
prefix=$2
own_tools=$(dirname "$prefix")/micromamba
releases=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/latest/download}

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --retry 2 --output "$2" "$1"
  else
    wget --quiet --output-document "$2" "$1"
  fi || fail "$1: could not be downloaded with curl or wget." \
    "Check the network, or install micromamba, mamba or conda and run make again."
}

fetch_micromamba() {
  local platform expected actual
  case $(uname -sm) in
    "Linux x86_64") platform=linux-64 ;;
    "Linux aarch64") platform=linux-aarch64 ;;
    *) fail "fcnseg builds on 64-bit Linux, and this is $(uname -sm)." ;;
  esac
  echo "Fetching micromamba into $own_tools" >&2
  mkdir -p "$own_tools"
  trap 'rm -f "$own_tools"/download*' EXIT
  download "$releases/micromamba-$platform" "$own_tools/download"
  download "$releases/micromamba-$platform.sha256" "$own_tools/download.sha256"
  expected=$(cut -d' ' -f1 "$own_tools/download.sha256")
  actual=$(sha256sum "$own_tools/download" | cut -d' ' -f1)
  [[ $actual == "$expected" ]] ||
    fail "$releases/micromamba-$platform: the download does not match its checksum." "Run make again."
  chmod +x "$own_tools/download"
  mv "$own_tools/download" "$own_tools/micromamba"
}

# Shells often wrap these tools in functions, which scripts do not inherit; the variables remain.
tool=$(command -v micromamba || command -v mamba || command -v conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
if [[ ! -x $tool ]]; then
  tool=$own_tools/micromamba
  [[ -x $tool ]] || fetch_micromamba
  export MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$own_tools}
fi

echo "Creating $prefix with $tool (a download of about 1 GB)" >&2
if [[ -d $prefix/conda-meta ]]; then rm -rf "$prefix"; fi
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$tool" env create --quiet --prefix "$prefix" --file "$spec"
