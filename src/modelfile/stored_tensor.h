#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "graph/weights.h"

// From the bytes of any file format to tensors.
namespace fcnseg {

using Bytes = std::span<const std::byte>;

inline constexpr std::size_t kMaxAxes = 8;

// Bytes, and what keeps them alive.
struct SharedBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

// All are little-endian.
enum class ElementType : std::uint8_t { kFloat16, kBrainFloat16, kFloat32, kFloat64 };

// `names` are a format's own, in the order of ElementType.
[[nodiscard]] std::optional<ElementType> FindElementType(
    std::string_view name, const std::array<std::string_view, 4>& names);
[[nodiscard]] std::int64_t SizeOf(ElementType type);

// Shares the bytes where they are aligned float32, and converts them otherwise. Throws
// std::invalid_argument, which names the tensor, unless they are exactly as many as `shape` needs.
[[nodiscard]] Tensor DecodeTensor(std::string_view name, const Shape& shape, ElementType type,
                                  const SharedBytes& stored);

// The tensor whose element (i, j, ...) is element i * strides[0] + j * strides[1] + ... of
// `source`, which must hold all of them.
[[nodiscard]] Tensor Strided(const Tensor& source, const Shape& shape, const Shape& strides);

// Axis i of the result is axis order[i] of `source`.
[[nodiscard]] Tensor Permuted(const Tensor& source, std::span<const int> order);

}  // namespace fcnseg
