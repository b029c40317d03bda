# The conda package: `make conda`. Its libraries are those of ../environment.yml.
package:
  name: fcnseg
  version: 0.6.0

source:
  path: ..

build:
  script: |
    cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX" \
      -DCMAKE_PREFIX_PATH="$PREFIX" -DFCNSEG_BUILD_TESTS=OFF -DFCNSEG_BUILD_PYTHON=ON \
      -DPython_EXECUTABLE="$PYTHON" -DFCNSEG_INSTALL_PYTHONDIR="$SP_DIR"
    cmake --build build
    cmake --install build --strip

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=4.4
    - ninja
  host:
    - python
    - nanobind >=2.12,<4
    - libtorch >=2.14,<3 cpu*
    - openmpi >=5,<6
    - libhwy >=1.4,<2
    - libopencv >=5,<6
    - libjpeg-turbo >=3.2,<4
    - libpng >=1.6,<2
    - libtiff >=4.7,<5
    - libgdal-core >=3.12,<4
    - proj
    - libdeflate >=1.25,<2
    - zlib
    - nlohmann_json >=3.12,<4
    - yaml-cpp >=0.8,<1
    - simdjson >=4.6
    - pugixml >=1.15,<2
    - libonnx >=1.22,<2
    - libprotobuf
    - libabseil
    - libzip >=1.12,<2
    - libcurl >=8.23,<9
    - openssl >=3.6,<5
    - xxhash >=0.8,<1
    - cli11 >=2.7,<3
    - fmt >=12.1,<13
    - indicators >=2.3,<3
  run:
    - python
    - numpy >=1.24
    - ${{ pin_compatible('libonnx', exact=true) }}

tests:
  - script:
      - fcnseg bench unet-resnet18 --size 64 --runs 1
      - fcnseg-torch --version
      - python -c "import fcnseg; assert fcnseg.__version__ == '$PKG_VERSION'"

about:
  summary: Semantic segmentation with fully convolutional networks
  license: Apache-2.0
  license_file: LICENSE
