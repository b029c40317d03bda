#include "kernels/winograd_tiles.h"

#include <algorithm>

namespace fcnseg::kernels {
namespace {

constexpr int kNone = -1;

}  // namespace

void WinogradTiles::Axis::LayOut(const ConvShape& shape, int output_length, int images, int tile) {
  const int step = shape.dilation;
  const int reach = shape.kernel - 1;
  const int input_length = output_length + reach * step - 2 * shape.padding;
  inputs.clear();
  outputs.clear();
  for (int image = 0; image < images; ++image) {
    const auto source = [&](int x) {
      return x >= 0 && x < input_length ? image * input_length + x : kNone;
    };
    for (int first = 0; first < std::min(step, output_length); ++first) {
      // Neighbouring sequences share the padding between them.
      int x = first - shape.padding;
      if (!inputs.empty() && inputs.back() == kNone && source(x) == kNone) inputs.pop_back();
      outputs.resize(inputs.size(), kNone);
      for (int out = first; out < output_length; out += step) {
        outputs.push_back(image * output_length + out);
      }
      for (; inputs.size() < outputs.size() + reach; x += step) inputs.push_back(source(x));
    }
  }
  tiles = CeilDiv(std::ssize(outputs), tile);
  outputs.resize(tiles * tile, kNone);
  inputs.resize(tiles * tile + reach, kNone);
}

const WinogradTiles& WinogradTiles::LayOut(const ConvShape& shape, Size output, int images,
                                           int tile) {
  columns_.LayOut(shape, output.width, 1, tile);
  rows_.LayOut(shape, output.height, images, tile);
  tile_ = tile;
  side_ = tile + shape.kernel - 1;
  dilation_ = shape.dilation;
  zeros_.resize(std::max(shape.in_channels, shape.out_channels));
  return *this;
}

InputTile WinogradTiles::Locate(ConstFeatureView map, std::vector<int> Axis::* places, int side,
                                Index tile) const {
  const int* xs = &(columns_.*places)[tile % columns_.tiles * tile_];
  const int* ys = &(rows_.*places)[tile / columns_.tiles * tile_];
  InputTile input;
  input.channels = map.channels;
  input.next_tile = map.stride * tile_ * dilation_;
  for (int i = 0, y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x, ++i) {
      input.pixels[i] = xs[x] == kNone || ys[y] == kNone ? zeros_.data() : map.At(xs[x], ys[y]);
    }
  }
  return input;
}

void WinogradTiles::GatherInput(ConstFeatureView input, Index tile, Rows<float> positions) const {
  InputTile located = Locate(input, &Axis::inputs, side_, tile);
  located.positions = positions;
  TransformInput(side_, located);
}

void WinogradTiles::GatherGradient(ConstFeatureView gradient, Index tile,
                                   Rows<float> positions) const {
  InputTile located = Locate(gradient, &Axis::outputs, tile_, tile);
  located.positions = positions;
  TransformOutputGradient(side_, tile_, located);
}

void WinogradTiles::Scatter(Rows<const float> positions, Index tile, const ConvCall& call,
                            const float* bias) const {
  const int* xs = &columns_.outputs[tile % columns_.tiles * tile_];
  const int* ys = &rows_.outputs[tile / columns_.tiles * tile_];
  OutputTile output{positions, call.output.channels, bias, call.relu,
                    call.output.stride * tile_ * dilation_};
  for (int i = 0, y = 0; y < tile_; ++y) {
    for (int x = 0; x < tile_; ++x, ++i) {
      if (xs[x] == kNone || ys[y] == kNone) continue;
      output.pixels[i] = call.output.At(xs[x], ys[y]);
      if (call.residual.data != nullptr) output.residuals[i] = call.residual.At(xs[x], ys[y]);
    }
  }
  TransformOutput(side_, tile_, output);
}

}  // namespace fcnseg::kernels
