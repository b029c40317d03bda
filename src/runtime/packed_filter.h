#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "kernels/convolution.h"

namespace fcnseg {

// A convolution that packs its weights when it runs. Several threads may run it at once.
class PackedFilter {
 public:
  explicit PackedFilter(std::unique_ptr<kernels::Convolution> convolution);

  [[nodiscard]] Index floats() const { return convolution_->PackedFloats(); }

  // Unless it has kept its weights already, it packs them into `passing`, for this run only. If
  // that is null, it packs them to keep.
  void Run(const kernels::ConvCall& call, float* passing, FloatBuffer& scratch,
           ParallelFor& parallel);

 private:
  std::unique_ptr<kernels::Convolution> convolution_;
  std::once_flag keeping_;
  std::atomic<bool> kept_ = false;
  FloatBuffer packed_;
};

}  // namespace fcnseg
