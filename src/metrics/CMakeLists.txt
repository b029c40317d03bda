fcnseg_library(metrics
  SOURCES confusion_matrix.cc scores_json.cc
  PUBLIC fcnseg::base
  PRIVATE nlohmann_json::nlohmann_json)
fcnseg_test(metrics SOURCES metrics_test.cc)
