#include "torch/fused/device_kernels.h"

namespace fcnseg {

NormChannels DeviceKernels::Norm::Channels() const {
  return {static_cast<int>(input.size(1)),
          moments.defined() ? moments.const_data_ptr<double>() : nullptr,
          factors.data_ptr<float>()};
}

NormParameters ParametersOf(const NormTensors& tensors, const op::BatchNorm& op) {
  return {tensors.scale.const_data_ptr<float>(),  tensors.shift.const_data_ptr<float>(),
          tensors.running_mean.data_ptr<float>(), tensors.running_variance.data_ptr<float>(),
          static_cast<float>(op.epsilon),         static_cast<float>(op.momentum)};
}

at::Tensor NewMap(const at::Tensor& like, std::int64_t channels, Size size) {
  const std::int64_t row = channels * size.width;
  return like.new_empty_strided({like.size(0), channels, size.height, size.width},
                                {row * size.height, 1, row, channels});
}

std::int64_t PixelStride(const at::Tensor& map) {
  // The stride of an axis of length 1 means nothing.
  for (const int axis : {3, 2, 0}) {
    if (map.size(axis) > 1) return map.stride(axis);
  }
  return map.size(1);
}

at::Tensor ByPixel(const at::Tensor& map) {
  std::int64_t stride = PixelStride(map);
  bool fits = stride >= map.size(1) && (map.size(1) == 1 || map.stride(1) == 1);
  for (const int axis : {3, 2, 0}) {
    fits = fits && (map.size(axis) == 1 || map.stride(axis) == stride);
    stride *= map.size(axis);
  }
  return fits ? map : NewMap(map, map.size(1), SizeOf(map)).copy_(map);
}

}  // namespace fcnseg
