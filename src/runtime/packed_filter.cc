#include "runtime/packed_filter.h"

#include <utility>

namespace fcnseg {

PackedFilter::PackedFilter(std::unique_ptr<kernels::Convolution> convolution)
    : convolution_(std::move(convolution)) {}

void PackedFilter::Run(const kernels::ConvCall& call, float* passing, FloatBuffer& scratch,
                       ParallelFor& parallel) {
  if (passing != nullptr && !kept_) {
    convolution_->Pack(passing, parallel);
    return convolution_->Run(call, passing, scratch, parallel);
  }
  std::call_once(keeping_, [&] {
    packed_.Reserve(floats());
    convolution_->Pack(packed_.data(), parallel);
    kept_ = true;
  });
  convolution_->Run(call, packed_.data(), scratch, parallel);
}

}  // namespace fcnseg
