#pragma once

#include <ATen/core/Tensor.h>

#include <future>
#include <vector>

#include "torch/distributed/ranks.h"

namespace fcnseg {

// Sums parameters' gradients over the ranks, a bucket at a time while the backward pass goes on.
// c10d::Reducer would need a c10d back end, and LibTorch ships none for MPI.
class GradientSums {
 public:
  // `parameters` are in the order of the forward pass, and each must get a gradient. This must
  // outlive their backward passes.
  GradientSums(const std::vector<at::Tensor>& parameters, Ranks& ranks);
  GradientSums(const GradientSums&) = delete;
  GradientSums& operator=(const GradientSums&) = delete;

  // Like loss.backward(), after which each gradient, with what it held before, is summed.
  void Backward(const at::Tensor& loss);

 private:
  struct Bucket {
    at::Tensor values;
    int parameters = 0;
    int arrived = 0;
  };

  void AddBucket(const std::vector<at::Tensor>& parameters);
  void Arrive(const at::Tensor& parameter, const at::Tensor& place, std::size_t bucket);

  Ranks& ranks_;
  std::vector<Bucket> buckets_;
  std::vector<std::future<void>> started_;
  bool summing_ = false;
};

}  // namespace fcnseg
