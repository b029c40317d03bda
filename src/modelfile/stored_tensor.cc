#include "modelfile/stored_tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <stdexcept>

#include "base/numeric.h"

namespace fcnseg {
namespace {

static_assert(std::endian::native == std::endian::little);

float FromHalf(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VALF : std::numeric_limits<float>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -size : size;
}

float FromBrainFloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <typename Stored, typename Convert>
Tensor Converted(const Shape& shape, Bytes bytes, Convert convert) {
  std::vector<float> values(bytes.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    values[i] = static_cast<float>(convert(stored));
  }
  return {shape, std::move(values)};
}

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (Index axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

float* Gather(const float* from, std::span<const std::int64_t> shape, const std::int64_t* strides,
              float* to) {
  for (Index i = 0; i < shape[0]; ++i) {
    if (shape.size() == 1) {
      *to++ = from[i * *strides];
    } else {
      to = Gather(from + i * *strides, shape.subspan(1), strides + 1, to);
    }
  }
  return to;
}

}  // namespace

std::optional<ElementType> FindElementType(std::string_view name,
                                           const std::array<std::string_view, 4>& names) {
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<ElementType>(found - names.begin());
}

std::int64_t SizeOf(ElementType type) { return std::array{2, 2, 4, 8}[static_cast<int>(type)]; }

Tensor DecodeTensor(std::string_view name, const Shape& shape, ElementType type,
                    const SharedBytes& stored) {
  const Bytes bytes = stored.bytes;
  // A double cannot overflow, and is exact at any real size.
  auto size = static_cast<double>(SizeOf(type));
  for (const std::int64_t side : shape) size *= side < 0 ? HUGE_VAL : static_cast<double>(side);
  if (size != static_cast<double>(bytes.size())) {
    throw std::invalid_argument(std::string(name) + " does not have the size of its shape");
  }
  // Beside a zero, the other sides could be anything.
  if (bytes.empty()) return {{0}, std::vector<float>()};
  switch (type) {
    case ElementType::kFloat16:
      return Converted<std::uint16_t>(shape, bytes, FromHalf);
    case ElementType::kBrainFloat16:
      return Converted<std::uint16_t>(shape, bytes, FromBrainFloat);
    case ElementType::kFloat64:
      return Converted<double>(shape, bytes, std::identity());
    default:
      if (std::bit_cast<std::uintptr_t>(bytes.data()) % alignof(float) != 0) {
        return Converted<float>(shape, bytes, std::identity());
      }
      return {shape, std::shared_ptr<const float>(stored.owner,
                                                  reinterpret_cast<const float*>(bytes.data()))};
  }
}

Tensor Strided(const Tensor& source, const Shape& shape, const Shape& strides) {
  if (strides == DenseStrides(shape)) return source.Reshaped(shape);
  std::vector<float> values(ElementCount(shape));
  Gather(source.values().data(), shape, strides.data(), values.data());
  return {shape, std::move(values)};
}

Tensor Permuted(const Tensor& source, std::span<const int> order) {
  const Shape dense = DenseStrides(source.shape());
  Shape shape;
  Shape strides;
  for (const int axis : order) {
    shape.push_back(source.shape()[axis]);
    strides.push_back(dense[axis]);
  }
  return Strided(source, shape, strides);
}

}  // namespace fcnseg
