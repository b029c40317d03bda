#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "modelfile/stored_tensor.h"

namespace fcnseg {

inline constexpr std::size_t kMaxNameBytes = 1000;  // Of a tensor, a layer or a class.

// For parsers, whose callers add the file's name. `fault` is a clause: "it is cut short".
inline void RequireSound(bool condition, std::string_view fault) {
  if (!condition) throw std::invalid_argument(std::string(fault));
}

[[nodiscard]] inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Takes bytes from the front of a span, and never from past its end.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  [[nodiscard]] Bytes rest() const { return rest_; }

  Bytes Take(std::uint64_t count) {
    RequireSound(count <= rest_.size(), "it is cut short");
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <typename T>
  T Number() {
    T value{};
    std::memcpy(&value, Take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  Bytes rest_;
};

}  // namespace fcnseg
