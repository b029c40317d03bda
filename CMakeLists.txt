cmake_minimum_required(VERSION 4.4)
project(fcnseg VERSION 0.6.0 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "fcnseg needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "`make` installs it in .deps/env.")
endif()

option(FCNSEG_WITH_TORCH "Build training and fcnseg-torch, which need LibTorch" ON)
option(FCNSEG_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FCNSEG_BUILD_PYTHON "Build the Python package" ${FCNSEG_BUILD_TESTS})

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# What is installed still finds the environment that it was built in.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries go; fcnseg-torch looks in ../lib")

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Each folder may depend only on those before it.
foreach(folder base schema graph models modelfile interop geo image data kernels runtime metrics
               predict evaluate report api torch cli)
  if(FCNSEG_WITH_TORCH OR NOT folder STREQUAL torch)
    add_subdirectory(src/${folder})
  endif()
endforeach()

include(cmake/Library.cmake)
if(FCNSEG_BUILD_PYTHON)
  add_subdirectory(python)
endif()

# These train their models.
if(FCNSEG_BUILD_TESTS AND FCNSEG_WITH_TORCH)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
