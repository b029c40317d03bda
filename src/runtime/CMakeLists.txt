fcnseg_library(runtime
  SOURCES arena.cc cpu_executor.cc folding.cc fusion.cc memory_plan.cc packed_filter.cc program.cc
          resampling.cc steps.cc stitching.cc
  PUBLIC fcnseg::graph
  PRIVATE fcnseg::kernels)
fcnseg_test(runtime SOURCES runtime_test.cc LINK fcnseg::models)
