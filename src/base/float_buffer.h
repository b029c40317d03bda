#pragma once

#include <cstddef>
#include <memory>

#include "base/numeric.h"

namespace fcnseg {

// Page-aligned, zeroed floats for kernels. Large buffers ask for huge pages, which cut both the
// cost of first touching them and TLB misses while weights stream.
class FloatBuffer {
 public:
  FloatBuffer() = default;
  explicit FloatBuffer(Index count) { Reserve(count); }

  // Makes room for `count` floats. Growing may move them.
  void Reserve(Index count);
  [[nodiscard]] float* data() const { return memory_.get(); }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(float* memory) const;
  };
  std::unique_ptr<float, Unmap> memory_{nullptr, Unmap{0}};
};

}  // namespace fcnseg
