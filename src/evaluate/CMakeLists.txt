fcnseg_library(evaluate
  SOURCES boundary_iou.cc mask_scoring.cc predicted_masks.cc prediction_scoring.cc scoring.cc
          selection.cc
  PUBLIC fcnseg::data fcnseg::metrics fcnseg::predict)
fcnseg_test(evaluate SOURCES evaluate_test.cc)
