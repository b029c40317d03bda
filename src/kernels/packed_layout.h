#pragma once

#include <algorithm>

#include "base/float_buffer.h"
#include "base/numeric.h"
#include "kernels/arithmetic.h"

namespace fcnseg::kernels {

// Every target's vectors divide this many floats, which is also a cache line.
inline constexpr int kLineFloats = 16;
// Every target's panels divide this many columns.
inline constexpr int kColumnStep = 64;
inline constexpr int kMaxBlockDepth = 512;

template <typename T>
struct Rows {
  T* data = nullptr;
  Index stride = 0;

  [[nodiscard]] T* operator[](Index row) const { return data + row * stride; }

  // NOLINTNEXTLINE(google-explicit-constructor): adding const is as safe as it is for a pointer.
  operator Rows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, stride};
  }
};

// Whole lines for so many floats. An odd number, so that strides of it visit every cache set.
[[nodiscard]] constexpr Index OddLines(Index floats) {
  return (CeilDiv(floats, kLineFloats) | 1) * kLineFloats;
}

// A matrix for each of Winograd's positions.
struct Matrices {
  float* data = nullptr;
  Index row_stride = 0;
  Index stride = 0;

  [[nodiscard]] static Matrices Of(Index rows, int columns) {
    return {nullptr, OddLines(columns), OddLines(rows * OddLines(columns))};
  }
  [[nodiscard]] Matrices At(float* memory) const { return {memory, row_stride, stride}; }
  [[nodiscard]] Matrices In(FloatBuffer& memory, int positions) const {
    memory.Reserve(positions * stride);
    return At(memory.data());
  }
  [[nodiscard]] Rows<float> operator[](Index position) const {
    return {data + position * stride, row_stride};
  }
  // The same row of every matrix.
  [[nodiscard]] Rows<float> Across(Index row) const { return {data + row * row_stride, stride}; }
};

// A part of the weights, as wide as the registers that sum it.
struct Panel {
  int first_row = 0;
  int depth = 0;
  int first_column = 0;
  int width = 0;     // Whole lines, padded with zeros.
  int words = 0;     // Rows as stored. A word is a float, or two 16-bit integers.
  Index offset = 0;  // In floats.
  Index size = 0;
};

// Where a depth x columns matrix of weights is stored, so that Multiply() reads it in one forward
// sweep: by blocks of depth, then by panels, then word by word. Unless the arithmetic is plain,
// a panel starts with a row of its columns' factors and one of their summed pairs. It depends on
// the CPU.
class PackedLayout {
 public:
  // Scaled rows are padded with zeros to a multiple of this.
  static constexpr int kDepthStep = 8;

  PackedLayout(int depth, int columns, Arithmetic arithmetic);

  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] Arithmetic arithmetic() const { return arithmetic_; }
  [[nodiscard]] int block_depth() const { return block_depth_; }
  [[nodiscard]] int blocks() const { return CeilDiv(depth_, block_depth_); }
  [[nodiscard]] int panel_width() const { return panel_width_; }
  [[nodiscard]] int panels() const { return CeilDiv(columns_, panel_width_); }
  // Multiply() is fastest on a multiple of this many rows.
  [[nodiscard]] int row_step() const { return row_step_; }
  [[nodiscard]] Index size() const { return size_; }
  // The floats that a row of input takes, a block deep, once it is packed.
  [[nodiscard]] Index packed_row() const {
    return OddLines(WordsOf(block_depth_) + (scaled() ? kLineFloats : 0));
  }

  [[nodiscard]] Panel At(int block, int panel) const {
    const int padded_columns = RoundUp(columns_, kLineFloats);
    const int header = scaled() ? 2 : 0;
    const int first_row = block * block_depth_;
    const int depth = std::min(block_depth_, depth_ - first_row);
    const int first_column = panel * panel_width_;
    const int width = std::min(panel_width_, padded_columns - first_column);
    const Index height = header + WordsOf(depth);
    const Index above = Index{block} * (header + WordsOf(block_depth_)) * padded_columns;
    return {first_row,     depth,          first_column,
            width,         WordsOf(depth), above + first_column * height,
            width * height};
  }

 private:
  [[nodiscard]] bool scaled() const { return arithmetic_ != Arithmetic{}; }
  [[nodiscard]] int WordsOf(int depth) const {
    return scaled() ? RoundUp(depth, kDepthStep) / (arithmetic_.integer ? 2 : 1) : depth;
  }

  int depth_;
  int columns_;
  Arithmetic arithmetic_;
  int block_depth_;
  int panel_width_;
  int row_step_;
  Index size_ = 0;
};

// Stores a panel of the matrix at `packed`, from its depth x width `values`.
void StorePanel(const PackedLayout& layout, const Panel& panel, Rows<const float> values,
                float* packed);

// Likewise the panels of `count` columns from `first`, for a layout of one block.
void StoreColumns(const PackedLayout& layout, int first, int count, Rows<const float> values,
                  float* packed);

}  // namespace fcnseg::kernels
