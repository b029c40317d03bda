#include "kernels/patches.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/patches.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fcnseg::kernels::HWY_NAMESPACE {
namespace {

void Gather(Patches patches, Index first, Index count, Rows<float> out) {
  const ConvShape shape = patches.shape;
  const int side = patches.side;
  const Index width = patches.output.width;
  const Index height = patches.output.height;
  ConstFeatureView input = patches.input;
  input.data = input.Pixel(first / (width * height) * input.size.area());
  const Index reach = Index{side - 1} * shape.dilation;
  const bool adjoining = shape.dilation == 1 && input.stride == input.channels;
  const auto copy = [](const float* from, int run, float* to) FCNSEG_INLINE {
    ForEachVector(run, [&](int c, int n) FCNSEG_INLINE { Store(Load(from + c, n), to + c); });
  };
  for (Index i = 0, out_x = first % width, out_y = first / width % height; i < count; ++i) {
    const Index left = out_x * shape.stride - shape.padding + Index{patches.kx} * shape.dilation;
    const Index top = out_y * shape.stride - shape.padding + Index{patches.ky} * shape.dilation;
    float* patch = out[i];
    if (adjoining && left >= 0 && left + reach < input.size.width && top >= 0 &&
        top + reach < input.size.height) {
      // Away from the edges, a row of taps is one run of memory.
      const int run = side * input.channels;
      for (Index y = top; y <= top + reach; ++y, patch += run) copy(input.At(left, y), run, patch);
    } else {
      for (Index y = top; y <= top + reach; y += shape.dilation) {
        for (Index x = left; x <= left + reach; x += shape.dilation, patch += input.channels) {
          const bool inside = x >= 0 && x < input.size.width && y >= 0 && y < input.size.height;
          inside ? copy(input.At(x, y), input.channels, patch)
                 : void(std::fill_n(patch, input.channels, 0.0F));
        }
      }
    }
    if (++out_x < width) continue;
    out_x = 0;
    if (++out_y < height) continue;
    out_y = 0;
    input.data = input.Pixel(input.size.area());
  }
}

}  // namespace
}  // namespace fcnseg::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fcnseg::kernels {

HWY_EXPORT(Gather);

void GatherPatches(const Patches& patches, Index first, Index count, Rows<float> out) {
  HWY_DYNAMIC_DISPATCH(Gather)(patches, first, count, out);
}

}  // namespace fcnseg::kernels
#endif
