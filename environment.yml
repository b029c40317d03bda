# Everything that fcnseg builds with. `make` creates this environment in .deps/env.
name: fcnseg
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Tools
  - gxx >=16,<17
  - binutils
  - cmake >=4.4
  - ninja
  - ccache
  # Arithmetic
  - libtorch >=2.14,<3 cpu*
  - onednn >=3.13,<4 *threadpool*
  - libhwy >=1.4,<2
  - openmpi >=5,<6
  # Images
  - libopencv >=5,<6
  - libjpeg-turbo >=3.2,<4
  - libpng >=1.6,<2
  - libtiff >=4.7,<5
  - libgdal-core >=3.12,<4  # With PROJ. 3.13 does not solve beside OpenCV 5.
  - libdeflate >=1.25,<2
  - zlib
  # Files and the terminal
  - nlohmann_json >=3.12,<4
  - yaml-cpp >=0.8,<1
  - simdjson >=4.6
  - pugixml >=1.15,<2
  - libonnx >=1.22,<2
  - libzip >=1.12,<2
  - libcurl >=8.23,<9
  - openssl >=3.6,<5
  - xxhash >=0.8,<1
  - cli11 >=2.7,<3
  - fmt >=12.1,<13
  - indicators >=2.3,<3
  # The Python package
  - scikit-build-core >=1.1
  - pip
  - pip:
      - nanobind >=3.1,<4  # conda-forge is a major version behind.
      - tifffile >=2026  # For tests. conda-forge's brings every image codec with it.
  # Tests
  - gtest >=1.17,<2
  - gmock >=1.17,<2
  - python >=3.11,<3.14
  - pytest >=9
  - numpy >=2.4
  - pillow >=12
  - rasterio >=1.4
  - onnxruntime >=1.26 *cpu*
  # Linters. Formatters change their output between versions, so the ranges are narrow.
  - clang-tools >=22,<23
  - clang >=22,<23
  - ruff >=0.16,<0.17
  - mypy >=2,<3
  - shellcheck
