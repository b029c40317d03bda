#include "torch/distributed/gradient_sums.h"

#include <torch/csrc/autograd/variable.h>

#include <functional>
#include <stdexcept>
#include <utility>

#include "base/numeric.h"
#include "torch/distributed/tensor_numbers.h"

namespace fcnseg {
namespace {

constexpr std::int64_t kBucketValues = 4 << 20;

// Vector loads want each gradient aligned.
std::int64_t RoomFor(const at::Tensor& parameter) { return RoundUp(parameter.numel(), 16); }

struct AfterAccumulating final : torch::autograd::PostAccumulateGradHook {
  explicit AfterAccumulating(std::function<void(const at::Tensor&)> f) : call(std::move(f)) {}
  void operator()(const at::Tensor& parameter) override { call(parameter); }

  std::function<void(const at::Tensor&)> call;
};

}  // namespace

GradientSums::GradientSums(const std::vector<at::Tensor>& parameters, Ranks& ranks)
    : ranks_(ranks) {
  std::vector<at::Tensor> members;
  std::int64_t values = 0;
  for (Index i = std::ssize(parameters) - 1; i >= 0; --i) {
    members.push_back(parameters[i]);
    values += parameters[i].numel();
    if (values < kBucketValues && i > 0) continue;
    AddBucket(std::exchange(members, {}));
    values = 0;
  }
}

void GradientSums::AddBucket(const std::vector<at::Tensor>& parameters) {
  std::int64_t room = 0;
  for (const at::Tensor& parameter : parameters) room += RoomFor(parameter);
  const at::Tensor values = parameters[0].new_zeros({room});
  for (std::int64_t offset = 0; const at::Tensor& parameter : parameters) {
    const auto arrive = [this, bucket = buckets_.size(),
                         place = values.as_strided(parameter.sizes(), parameter.strides(), offset)](
                            const at::Tensor& arrived) { Arrive(arrived, place, bucket); };
    torch::autograd::impl::set_post_acc_grad_hooks(parameter,
                                                   std::make_unique<AfterAccumulating>(arrive));
    offset += RoomFor(parameter);
  }
  buckets_.push_back({values, static_cast<int>(parameters.size())});
}

void GradientSums::Arrive(const at::Tensor& parameter, const at::Tensor& place,
                          std::size_t bucket) {
  if (!summing_) return;
  parameter.mutable_grad() = place.copy_(parameter.grad());
  ++buckets_[bucket].arrived;
  // In the buckets' order, which is the same on every rank whatever autograd's is.
  while (started_.size() < buckets_.size()) {
    const Bucket& next = buckets_[started_.size()];
    if (next.arrived < next.parameters) break;
    started_.push_back(ranks_.StartSum(NumbersOf(next.values)));
  }
}

void GradientSums::Backward(const at::Tensor& loss) {
  for (Bucket& bucket : buckets_) bucket.arrived = 0;
  summing_ = true;
  loss.backward();
  summing_ = false;
  if (started_.size() < buckets_.size()) throw std::logic_error("a parameter got no gradient");
  for (std::future<void>& sum : std::exchange(started_, {})) sum.get();
}

}  // namespace fcnseg
