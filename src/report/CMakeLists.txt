fcnseg_library(report
  SOURCES gallery.cc html.cc line_chart.cc report.cc tensorboard.cc
  PUBLIC fcnseg::data fcnseg::metrics fcnseg::predict
  PRIVATE OpenSSL::Crypto)
