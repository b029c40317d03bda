#pragma once

#include <array>
#include <functional>

#include "kernels/convolution.h"
#include "kernels/packed_layout.h"

// The three transforms of Winograd's convolution (Lavin and Gray, CVPR 2016), and the adjoints that
// a filter's gradient needs. Each turns a square into side x side "positions", or back, for a side
// of 4, 6 or 8. Channels come in whole lines.
namespace fcnseg::kernels {

inline constexpr int kMaxTile = 6;
inline constexpr int kMaxPositions = 64;

// Calls use(position, values) with the panel's depth x width values at each position in turn.
void TransformFilters(int side, const Filter& filter, const Panel& panel,
                      const std::function<void(int, Rows<const float>)>& use);

// From one output channel's gradients by position to those by tap, which it may add to.
void TransformFilterGradient(int side, int kernel, Rows<const float> positions, int channels,
                             Rows<float> taps, bool adds);

struct InputTile {
  std::array<const float*, kMaxPositions> pixels;  // Row by row. Padding points at zeros.
  int channels = 0;
  Rows<float> positions;
  Index next_tile = 0;  // From a pixel to its like in the next tile.
};
void TransformInput(int side, const InputTile& input);
// Likewise from the gradients of tile x tile outputs.
void TransformOutputGradient(int side, int tile, const InputTile& gradient);

struct OutputTile {
  Rows<const float> positions;
  int channels = 0;
  const float* bias = nullptr;
  bool relu = false;
  Index next_tile = 0;
  // Row by row. Null where the tile overhangs the map, or there is no residual.
  std::array<float*, std::size_t{kMaxTile} * kMaxTile> pixels;
  std::array<const float*, std::size_t{kMaxTile} * kMaxTile> residuals;
};
void TransformOutput(int side, int tile, const OutputTile& output);

}  // namespace fcnseg::kernels
