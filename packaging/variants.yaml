# What recipe.yaml is built with. Each Python that is listed gets a package.
python: ["3.11"]
cxx_compiler: [gxx]
cxx_compiler_version: ["16"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
