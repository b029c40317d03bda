fcnseg_library(torch_executor
  SOURCES device/torch_device.cc distributed/gradient_sums.cc distributed/synced_norm.cc
          executor/loss.cc executor/network.cc executor/node_runner.cc executor/pixel_scores.cc
          executor/torch_executor.cc executor/torch_inference.cc fused/device_kernels.cc
          fused/fused_ops.cc fused/fused_pass.cc ops_cpu/cpu_kernels.cc ops_cpu/kept_memory.cc
          ops_cpu/torch_for.cc
  PUBLIC fcnseg::graph fcnseg::runtime torch)
# at::parallel_for is a template, and would otherwise run on one thread.
set_property(SOURCE ops_cpu/torch_for.cc PROPERTY COMPILE_OPTIONS -fopenmp)
target_link_options(fcnseg_torch_executor INTERFACE -fopenmp)
if(TARGET fcnseg::cuda_libraries)
  add_library(fcnseg_cuda_kernels STATIC cuda/batch_norm.cu cuda/cross_entropy.cu cuda/depthwise.cu
                                         cuda/pooling.cu cuda/resample.cu)
  target_include_directories(fcnseg_cuda_kernels PRIVATE
    $<TARGET_PROPERTY:fcnseg_settings,INTERFACE_INCLUDE_DIRECTORIES>)
  target_sources(fcnseg_torch_executor PRIVATE cuda/cuda_device.cc cuda/cuda_kernels.cc
                                               cuda/nccl_ranks.cc)
  target_link_libraries(fcnseg_torch_executor PRIVATE fcnseg_cuda_kernels fcnseg::cuda_libraries)
  set_property(SOURCE device/torch_device.cc PROPERTY COMPILE_DEFINITIONS FCNSEG_WITH_CUDA)
endif()

fcnseg_library(train
  SOURCES train/checkpoint.cc train/config.cc train/data_record.cc train/defaults.cc
          train/initial_model.cc train/journal.cc train/memory_estimate.cc train/parameter_groups.cc
          train/learner.cc train/optimizer.cc train/resumption.cc train/run_folder.cc
          train/schedule.cc train/train.cc train/training_loop.cc train/validation.cc
          train/validation_plan.cc
  PUBLIC fcnseg::base
  PRIVATE fcnseg::torch_executor fcnseg::evaluate fcnseg::metrics
          fcnseg::interop fcnseg::report fcnseg::runtime)
set_property(SOURCE train/train.cc PROPERTY COMPILE_DEFINITIONS FCNSEG_VERSION="${PROJECT_VERSION}")

if(MPI_FOUND)
  add_library(fcnseg_mpi SHARED distributed/mpi_ranks.cc)
  target_link_libraries(fcnseg_mpi PRIVATE fcnseg_settings MPI::MPI_CXX)
  set_target_properties(fcnseg_mpi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

fcnseg_test(torch_executor SOURCES executor/executors_test.cc fused/fused_test.cc
            LINK fcnseg::runtime fcnseg::models)
# Without this, at::RecordFunction has other members than in the library.
set_property(SOURCE device/device_test.cc PROPERTY COMPILE_DEFINITIONS NDEBUG)
fcnseg_test(train SOURCES device/device_test.cc train/train_test.cc
            LINK fcnseg::torch_executor fcnseg::data fcnseg::models fcnseg::runtime)

if(FCNSEG_BUILD_TESTS AND MPI_FOUND)
  add_executable(ranks_test distributed/ranks_test.cc)
  target_link_libraries(ranks_test PRIVATE fcnseg::train fcnseg::torch_executor fcnseg::data
                                           fcnseg_mpi GTest::gmock_main)
  target_include_directories(ranks_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_test(NAME train.TwoRanks COMMAND ${MPIEXEC_EXECUTABLE} -n 2 --bind-to none --oversubscribe
                                       --allow-run-as-root --mca btl ^tcp --timeout 600
                                       $<TARGET_FILE:ranks_test>)
  # Open MPI does not free all that it allocates.
  set_tests_properties(train.TwoRanks PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endif()
