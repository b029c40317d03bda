#pragma once

#include "kernels/packed_layout.h"

namespace fcnseg::kernels {

// out = relu?(in * weights + bias + residual), for the columns [first_column, end_column).
// `residual` may be `out` itself.
struct Product {
  Index rows = 0;        // Few enough for a block of their depth to stay in the second-level cache.
  int first_column = 0;  // A multiple of kColumnStep.
  int end_column = 0;
  Rows<const float> in;
  const float* weights = nullptr;
  Rows<float> out;
  const float* bias = nullptr;  // Optional.
  Rows<const float> residual;   // Optional.
  bool relu = false;
  const float* packed_in = nullptr;  // From PackRows, in place of `in`.
};

// Does once what Multiply() would do to its input, for rows that meet their weights a few columns
// at a time. The layout has one block, and each row takes its packed_row() floats.
void PackRows(const PackedLayout& layout, Index rows, Rows<const float> in, float* packed);

// On the calling thread. An element's rounding does not depend on how rows or columns are split.
void Multiply(const PackedLayout& layout, const Product& product);

}  // namespace fcnseg::kernels
