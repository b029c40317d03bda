fcnseg_library(graph
  SOURCES dilation_holes.cc geometry.cc graph.cc graph_json.cc initial_weights.cc padding.cc
          shapes.cc weights.cc ops/convolution.cc ops/definition.cc
  PUBLIC fcnseg::base nlohmann_json::nlohmann_json)
fcnseg_test(graph SOURCES graph_test.cc)
