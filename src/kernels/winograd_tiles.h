#pragma once

#include <array>
#include <vector>

#include "kernels/winograd_transforms.h"

namespace fcnseg::kernels {

// The sides of input that a tile can have: tile + kernel - 1. Larger ones would round too much.
inline constexpr std::array kWinogradSides = {4, 6, 8};

// The tiles that cover a batch's outputs, for a convolution of one group and stride 1 with any
// dilation. Tiles are numbered row by row. The maps may be slices, of whole lines of channels.
class WinogradTiles {
 public:
  // Keeps its memory, so that a steady run allocates nothing.
  const WinogradTiles& LayOut(const ConvShape& shape, Size output, int images, int tile);

  [[nodiscard]] Index count() const { return columns_.tiles * rows_.tiles; }
  [[nodiscard]] int side() const { return side_; }
  [[nodiscard]] int positions() const { return side_ * side_; }

  void GatherInput(ConstFeatureView input, Index tile, Rows<float> positions) const;
  void GatherGradient(ConstFeatureView gradient, Index tile, Rows<float> positions) const;
  // To call.output.
  void Scatter(Rows<const float> positions, Index tile, const ConvCall& call,
               const float* bias) const;

 private:
  // One axis of a dilated convolution, reordered into a dense one. With dilation d, outputs r,
  // r + d, r + 2d, ... form a dense convolution of their own. These d sequences, of one image after
  // another, are laid end to end, so that tiles run across their joints instead of overhanging
  // each.
  struct Axis {
    // outputs[i] is computed from a kernel's length of inputs, from inputs[i] on. A negative one is
    // padding, or a result to drop.
    std::vector<int> inputs;
    std::vector<int> outputs;
    Index tiles = 0;

    void LayOut(const ConvShape& shape, int output_length, int images, int tile);
  };

  [[nodiscard]] InputTile Locate(ConstFeatureView map, std::vector<int> Axis::* places, int side,
                                 Index tile) const;

  Axis columns_;
  Axis rows_;
  int tile_ = 0;
  int side_ = 0;
  int dilation_ = 0;
  std::vector<float> zeros_;
};

}  // namespace fcnseg::kernels
