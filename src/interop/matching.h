#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/weights.h"
#include "interop/origins.h"

namespace fcnseg {

// How a checkpoint's tensors serve a graph's parameters. Faults use the checkpoint's names.
class Matching {
 public:
  // `tensors` and `naming` must outlive it.
  Matching(const Weights& tensors, const Naming& naming, Layout layout)
      : tensors_(tensors), naming_(naming), layout_(layout) {}

  // The stored tensor for our "<layer>.<tensor>", or null.
  [[nodiscard]] const Tensor* Find(std::string_view name) const;
  // That tensor's shape in PyTorch's layout, or an empty one.
  [[nodiscard]] Shape ShapeOf(std::string_view name) const;

  // Uses the tensor, or records a fault. A classifier's matrix serves as a convolution's filter.
  bool Take(const std::string& name, const Shape& shape);
  void AddFault(std::string_view name, std::string_view fault);
  // Records a fault for each tensor that nothing took, unless its name starts with one of `unused`.
  void RefuseTheRest(std::span<const std::string_view> unused);

  [[nodiscard]] const std::vector<std::string>& faults() const { return faults_; }
  [[nodiscard]] int taken() const { return static_cast<int>(taken_.size()); }

  // A tensor that was taken, in our layout. Records a fault if its values are not finite.
  [[nodiscard]] Tensor Convert(const std::string& name);

 private:
  [[nodiscard]] std::string StoredName(std::string_view name) const;
  // Which of the stored axes each of ours is.
  [[nodiscard]] std::vector<int> AxisOrder(std::string_view name, const Tensor& tensor) const;

  const Weights& tensors_;
  const Naming& naming_;
  Layout layout_;
  std::map<std::string, Shape> taken_;
  std::set<std::string> seen_;  // By stored name.
  std::vector<std::string> faults_;
};

}  // namespace fcnseg
