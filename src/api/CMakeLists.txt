fcnseg_library(api
  SOURCES bench.cc convert.cc dataset.cc evaluate.cc executors.cc info.cc model_choice.cc predict.cc
          segmenter.cc
  PRIVATE fcnseg::evaluate fcnseg::interop fcnseg::report fcnseg::runtime)
fcnseg_test(api SOURCES api_test.cc LINK fcnseg::modelfile fcnseg::models)
