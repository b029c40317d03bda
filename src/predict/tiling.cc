#include "predict/tiling.h"

#include <algorithm>
#include <cmath>

#include "graph/geometry.h"

namespace fcnseg {
namespace {

// Most of a field's weight lies in its middle half. In a trained network, hardly any lies beyond
// 128 pixels unless it is built to see the whole picture.
int MarginFor(double field) {
  constexpr double kWideField = 1200;
  return field > kWideField ? 256 : static_cast<int>(std::clamp(field / 4, 32.0, 128.0));
}

bool WorksInPlace(const Node& node) {
  return node.As<op::BatchNorm>() != nullptr || node.As<op::Relu>() != nullptr;
}

std::vector<TileSpan> SplitAxis(int image, int working, const Footprint& footprint, double side) {
  constexpr int kMostHalfFade = 16;
  const int stride = footprint.stride;
  // However much the image is enlarged, a margin holds one of its pixels.
  const int margin = std::max(footprint.margin, RoundUp(CeilDiv(working, image), stride));
  const double core = std::max(side - 2 * margin, 2.0 * margin);
  // The outer two tiles have no margin at the image's edge.
  const int inner = std::max(working - 2 * margin, 1);
  const int step = RoundUp(CeilDiv(inner, static_cast<int>(std::ceil(inner / core))), stride);
  const auto to_image = [&](int at) {
    return static_cast<int>((2 * Index{at} * image + working) / (2 * Index{working}));
  };
  const int half_fade = std::min(kMostHalfFade, to_image(margin) / 2);

  std::vector<TileSpan> spans;
  for (int begin = 0; begin < inner; begin += step) {
    const bool last = begin + step >= inner;
    const int end = last ? working : begin + step + 2 * margin;
    spans.push_back({.begin = to_image(begin),
                     .end = to_image(end),
                     .working_length = end - begin,
                     .settled_begin = spans.empty() ? 0 : spans.back().settled_end,
                     .settled_end = last ? image : to_image(end - margin) - half_fade,
                     .fade_in = spans.empty() ? 0 : 2 * half_fade,
                     .fade_out = last ? 0 : 2 * half_fade});
  }
  return spans;
}

// At step `place` of a fade over `length` pixels.
void FadeFrom(const float* earlier, int place, int length, float* values, Index count) {
  const float share = 1 - (static_cast<float>(place) + 0.5F) / static_cast<float>(length);
  for (Index i = 0; i < count; ++i) values[i] += share * (earlier[i] - values[i]);
}

}  // namespace

Footprint FootprintOf(const Graph& graph) {
  const Graph network = ForPrediction(graph);
  const std::vector<Geometry> geometry = InferGeometry(network);
  std::vector<Value> last_reader(network.size());
  for (Value value = 0; value < network.size(); ++value) {
    for (const Value input : network[value].DataInputs()) last_reader[input] = value;
  }
  std::vector<double> freed(network.size());
  double alive = 0;
  double peak = 0;
  double stride = 1;
  double field = 1;
  for (Value value = 0; value < network.logits(); ++value) {
    const Geometry& map = geometry[value];
    const double floats = network[value].channels / (map.stride * map.stride);
    alive += floats;
    freed[last_reader[value]] += floats;
    if (!WorksInPlace(network[value])) peak = std::max(peak, alive);
    alive -= freed[value];
    stride = std::max(stride, map.stride);
    field = std::max(field, map.receptive_field);
  }
  // Eighths of a scale then fall on whole pixels too.
  const int whole_stride = RoundUp(static_cast<int>(std::min(stride, 1024.0)), 8);
  return {whole_stride, RoundUp(MarginFor(field), whole_stride), peak * sizeof(float),
          std::isinf(field)};
}

TileGrid OneTile(Size image, Size working) {
  const auto whole = [](int length, int working_length) {
    return TileSpan{.end = length, .working_length = working_length, .settled_end = length};
  };
  return {image, {whole(image.width, working.width)}, {whole(image.height, working.height)}};
}

TileGrid PlanTiles(Size image, Size working, const Footprint& footprint, double tile_pixels,
                   double most_rows) {
  // Square, unless the image is narrower or lower than that.
  const double rows = std::min({std::max(std::sqrt(tile_pixels), tile_pixels / working.width),
                                most_rows, static_cast<double>(working.height)});
  const double columns = std::ceil(tile_pixels / rows);
  return {image, SplitAxis(image.width, working.width, footprint, columns),
          SplitAxis(image.height, working.height, footprint, rows)};
}

Rect TileBlender::Begin(const TileSpan& column, const TileSpan& row, const ProbabilityMap& tile) {
  column_ = column;
  row_ = row;
  tile_ = &tile;
  return {column.settled_begin,
          row.settled_begin,
          {column.settled_end - column.settled_begin, row.settled_end - row.settled_begin}};
}

void TileBlender::Finish(ParallelFor& parallel) {
  if (row_.fade_out > 0) {
    FeatureMap fading;
    const int left = column_.settled_begin;
    Read({left, row_.settled_end, {column_.settled_end - left, row_.fade_out}}, fading, parallel);
    below_.Reshape({width_, row_.fade_out}, classes_);
    Paste<float>(fading.view(), below_.view(), left, 0);
  }
  if (column_.fade_out > 0) {
    const Size size{column_.fade_out, row_.settled_end + row_.fade_out - row_.settled_begin};
    tile_->Read(InTile({column_.settled_end, row_.settled_begin, size}), beside_, parallel);
  }
  tile_ = nullptr;
}

void TileBlender::Fill(Rect rect, FeatureView probabilities) const {
  tile_->Fill(InTile(rect), probabilities);
  const Rect place = rect.Shifted(-column_.settled_begin, -row_.settled_begin);
  for (int y = place.top; y < place.bottom(); ++y) {
    for (int x = place.left; x < std::min(column_.fade_in, place.right()); ++x) {
      FadeFrom(beside_.At(x, y), x, column_.fade_in,
               probabilities.At(x - place.left, y - place.top), classes_);
    }
    if (y >= row_.fade_in) continue;
    FadeFrom(below_.At(rect.left, y), y, row_.fade_in, probabilities.At(0, y - place.top),
             Index{rect.size.width} * classes_);
  }
}

Label TileBlender::SureWinner(Rect rect) const {
  const bool fades = rect.left < column_.settled_begin + column_.fade_in ||
                     rect.top < row_.settled_begin + row_.fade_in;
  return fades ? kIgnoreLabel : tile_->SureWinner(InTile(rect));
}

}  // namespace fcnseg
