fcnseg_program(fcnseg-probe
  SOURCES probe.cc
  LINK fcnseg::modelfile fcnseg::image fcnseg::runtime fcnseg::torch_executor)

fcnseg_program(fcnseg-call-bench SOURCES call_bench.cc LINK fcnseg::fcnseg fcnseg_settings)

find_package(dnnl CONFIG REQUIRED)
fcnseg_program(fcnseg-conv-bench SOURCES conv_bench.cc onednn_conv.cc LINK fcnseg::kernels DNNL::dnnl)
