#include "interop/matching.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "modelfile/stored_tensor.h"

namespace fcnseg {
namespace {

Shape WithoutLeadingOnes(Shape shape) {
  shape.erase(shape.begin(), std::ranges::find_if(shape, [](auto side) { return side != 1; }));
  return shape;
}

// Old Caffe files put ones in front of a vector or a matrix.
bool Serves(const Shape& stored, const Shape& wanted) {
  if (stored == wanted) return true;
  const Shape flat = WithoutLeadingOnes({wanted[0], ElementCount(wanted) / wanted[0]});
  const Shape found = WithoutLeadingOnes(stored);
  return wanted.size() == 1 ? found == WithoutLeadingOnes(wanted) : found == flat;
}

}  // namespace

std::string Matching::StoredName(std::string_view name) const {
  const std::size_t dot = name.rfind('.');
  return naming_.Of(name.substr(0, dot), name.substr(dot + 1));
}

const Tensor* Matching::Find(std::string_view name) const {
  const auto found = tensors_.find(StoredName(name));
  return found == tensors_.end() ? nullptr : &found->second;
}

std::vector<int> Matching::AxisOrder(std::string_view name, const Tensor& tensor) const {
  std::vector<int> order(tensor.shape().size());
  std::ranges::iota(order, 0);
  if (layout_ == Layout::kTensorFlow && order.size() == 4) return {3, 2, 0, 1};
  if (layout_ == Layout::kPaddle && order.size() == 2 && name.ends_with(".weight")) return {1, 0};
  return order;
}

Shape Matching::ShapeOf(std::string_view name) const {
  Shape shape;
  if (const Tensor* tensor = Find(name)) {
    for (const int axis : AxisOrder(name, *tensor)) shape.push_back(tensor->shape()[axis]);
  }
  return shape;
}

bool Matching::Take(const std::string& name, const Shape& shape) {
  const Tensor* tensor = Find(name);
  if (tensor == nullptr) {
    AddFault(name, "is missing");
    return false;
  }
  seen_.insert(StoredName(name));
  if (Serves(ShapeOf(name), shape)) {
    taken_[name] = shape;
    return true;
  }
  AddFault(name, fmt::format("has shape {} instead of {}", ShapeOf(name), shape));
  return false;
}

void Matching::AddFault(std::string_view name, std::string_view fault) {
  faults_.push_back(fmt::format("{} {}", StoredName(name), fault));
}

void Matching::RefuseTheRest(std::span<const std::string_view> unused) {
  for (const auto& [name, tensor] : tensors_) {
    const auto excuses = [&](std::string_view start) { return name.starts_with(start); };
    if (!seen_.contains(name) && std::ranges::none_of(unused, excuses)) {
      faults_.push_back(name + " is not a part of it");
    }
  }
}

Tensor Matching::Convert(const std::string& name) {
  const Tensor& stored = *Find(name);
  if (!stored.IsFinite()) AddFault(name, "holds values that are not finite");
  if (name.ends_with(".running_var") && std::ranges::min(stored.values()) < 0) {
    AddFault(name, "holds a negative variance");
  }
  return Permuted(stored, AxisOrder(name, stored)).Reshaped(taken_.at(name));
}

}  // namespace fcnseg
