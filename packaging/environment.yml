# The tools that make packages. `make wheel` and `make conda` create this in .deps/packaging.
name: fcnseg-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build >=0.63
  - patchelf >=0.19
  - wheel >=0.48
