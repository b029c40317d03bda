fcnseg_library(cli
  SOURCES bench_verb.cc check_verb.cc cli.cc command.cc console.cc demo_verb.cc eval_verb.cc
          export_verb.cc import_verb.cc inference_options.cc info_verb.cc launch.cc output.cc
          predict_verb.cc signals.cc train_verb.cc
  PUBLIC fcnseg::base
  PRIVATE fcnseg::api fcnseg::schema CLI11::CLI11 indicators::indicators
          nlohmann_json::nlohmann_json opencv_core)
target_compile_definitions(fcnseg_cli PRIVATE FCNSEG_VERSION="${PROJECT_VERSION}")
set_property(SOURCE launch.cc PROPERTY COMPILE_DEFINITIONS FCNSEG_MPIRUN="${MPIEXEC_EXECUTABLE}")
fcnseg_test(cli SOURCES signals_test.cc)

fcnseg_program(fcnseg SOURCES main.cc LINK fcnseg::cli)
if(FCNSEG_WITH_TORCH)
  fcnseg_program(fcnseg-torch SOURCES torch_main.cc
                 LINK fcnseg::cli fcnseg::modelfile fcnseg::torch_executor fcnseg::train
                      ${CMAKE_DL_LIBS})
  if(TARGET fcnseg_mpi)
    add_dependencies(fcnseg-torch fcnseg_mpi)
  endif()
endif()
