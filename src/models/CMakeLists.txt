fcnseg_library(models
  SOURCES catalog.cc context_heads.cc decoders.cc options.cc original_fcn.cc plain_backbones.cc
          resnet.cc
  PUBLIC fcnseg::graph)
fcnseg_test(models SOURCES models_test.cc)
