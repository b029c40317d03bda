fcnseg_library(kernels
  SOURCES arithmetic.cc batch_norm.cc conv_choice.cc convolution.cc cross_entropy.cc
          depthwise_conv.cc encoding.cc filter_columns.cc filter_gradient.cc gemm.cc gemm_conv.cc
          guided_filter.cc packed_layout.cc patches.cc peak.cc pixelwise.cc pooling.cc
          resample_argmax.cc resample_gradient.cc sampling.cc streamed_winograd.cc training_conv.cc
          transposed_conv.cc winograd_conv.cc winograd_tiles.cc winograd_transforms.cc
  PUBLIC fcnseg::base hwy::hwy)
# These x86 targets add nothing that the kernels use, and scalable vectors cannot be kept in arrays.
target_compile_definitions(fcnseg_kernels PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE|HWY_RVV)")
# These checks put every vector of an unrolled loop in memory, and a file then takes many minutes and
# gigabytes to compile. Each access to a buffer is still checked.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "sanitize=address")
  target_compile_options(fcnseg_kernels PRIVATE
    -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,object-size,pointer-overflow)
endif()
fcnseg_test(kernels SOURCES kernels_test.cc training_test.cc)
