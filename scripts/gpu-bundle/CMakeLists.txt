# The top of a GPU bundle: builds src/torch and the two programs on the prebuilt layers.
# It takes older tools than the rest, since a GPU host with no network cannot install newer ones.
cmake_minimum_required(VERSION 3.24)
file(STRINGS VERSION version)
project(fcnseg VERSION ${version} LANGUAGES CXX)

set(TORCH_DIR "" CACHE PATH "The folder of PyTorch's package, which holds include/ and lib/")
set(FCNSEG_BUILD_TESTS ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(CUDAToolkit REQUIRED)
# Other GPUs compile the portable form when the program first starts.
set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real CACHE STRING "")
set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
# CUDA 13's nvcc takes nothing later than C++20 and GCC 15.
string(APPEND CMAKE_CUDA_FLAGS " -std=c++20")  # Older CMakes know no such standard for nvcc.
if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16 AND NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-15 g++-14 g++-13 g++-12)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    message(FATAL_ERROR "nvcc needs g++ 12 to 15. Install one, and set CUDAHOSTCXX to its path.")
  endif()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # PyTorch's copy is linked below.
enable_language(CUDA)
include(cmake/Mpi.cmake)
include(cmake/Targets.cmake)
include(GoogleTest)
enable_testing()

# Ahead of PyTorch's folder, which holds another fmt. The bundle's libstdc++ is the newer, and
# RPATH, unlike RUNPATH, finds it for PyTorch's libraries too.
include_directories(SYSTEM third-party)
add_compile_definitions(FMT_SHARED)
add_link_options(LINKER:--disable-new-dtags LINKER:-rpath-link,${PROJECT_SOURCE_DIR}/lib)

# PyTorch's own CMake files would probe for a GPU, which the building machine may lack.
function(find_in_torch variable)
  find_library(${variable} NAMES ${ARGN} REQUIRED HINTS ${TORCH_DIR}/lib ${wheel_libraries}
                                                        ${CUDAToolkit_LIBRARY_DIR})
endfunction()
file(GLOB wheel_libraries ${TORCH_DIR}/../nvidia/*/lib)
foreach(name c10 c10_cuda torch_cpu torch_cuda)
  find_in_torch(${name}_library ${name})
endforeach()
find_in_torch(cudart_library libcudart.so.${CUDAToolkit_VERSION_MAJOR})
find_in_torch(nccl_library libnccl.so.2)
find_path(nccl_headers nccl.h REQUIRED HINTS ${TORCH_DIR}/../nvidia/nccl/include)

add_library(torch INTERFACE IMPORTED)
target_include_directories(torch INTERFACE
  ${TORCH_DIR}/include ${TORCH_DIR}/include/torch/csrc/api/include)
target_link_libraries(torch INTERFACE ${torch_cpu_library} ${c10_library})

add_library(fcnseg::cuda_libraries INTERFACE IMPORTED)
target_include_directories(fcnseg::cuda_libraries INTERFACE
  ${nccl_headers} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(fcnseg::cuda_libraries INTERFACE
  ${torch_cuda_library} ${c10_cuda_library} ${cudart_library} ${nccl_library})

# Each layer's name stands for them all.
file(GLOB archives layers/*.a)
file(STRINGS layers/libraries.txt libraries)
list(TRANSFORM libraries PREPEND ${PROJECT_SOURCE_DIR}/lib/)
add_library(layers INTERFACE)
target_link_libraries(layers INTERFACE
  fcnseg_settings "$<LINK_GROUP:RESCAN,${archives}>" ${libraries} Threads::Threads)
foreach(archive ${archives})
  string(REGEX REPLACE ".*libfcnseg_(.*)\\.a" "\\1" name ${archive})
  add_library(fcnseg::${name} ALIAS layers)
endforeach()

file(GLOB test_libraries lib/libgmock* lib/libgtest*)
add_library(GTest::gmock_main INTERFACE IMPORTED)
target_link_libraries(GTest::gmock_main INTERFACE ${test_libraries})

add_subdirectory(src/torch)
fcnseg_program(fcnseg SOURCES src/cli/main.cc LINK layers)
fcnseg_program(fcnseg-torch SOURCES src/cli/torch_main.cc LINK fcnseg::torch_executor fcnseg::train)
if(MPI_FOUND)
  add_dependencies(fcnseg-torch fcnseg_mpi)
endif()
