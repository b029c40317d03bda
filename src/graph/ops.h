#pragma once

#include <tuple>
#include <utility>
#include <variant>

#include "graph/ops/convolution.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/encoding.h"
#include "graph/ops/normalization.h"
#include "graph/ops/pooling.h"
#include "graph/ops/resampling.h"
#include "graph/ops/structure.h"

namespace fcnseg {
namespace op {

// Only for its type: the variant of all ops in the lists.
template <typename... Ops>
std::variant<Ops...> MakeVariant(const std::tuple<Ops...>& ops);
template <typename... Lists>
using VariantOf = decltype(MakeVariant(std::tuple_cat(std::declval<Lists>()...)));

}  // namespace op

// Files store ops by name, so their order here is free.
using Op = op::VariantOf<op::StructureOps, op::ConvolutionOps, op::NormalizationOps,
                         op::ElementwiseOps, op::PoolingOps, op::ResamplingOps, op::EncodingOps>;

[[nodiscard]] inline const op::Signature& GetSignature(const Op& operation) {
  return std::visit([](const auto& op) -> const op::Signature& { return op.kSignature; },
                    operation);
}

// Calls `visit(attribute)` for each op::Attribute of T.
template <op::Definition T>
void ForEachAttribute(const auto& visit) {
  std::apply([&](const auto&... attributes) { (visit(attributes), ...); }, T::GetAttributes());
}

}  // namespace fcnseg
