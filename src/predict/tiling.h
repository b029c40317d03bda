#pragma once

#include <vector>

#include "graph/graph.h"
#include "predict/probability_map.h"

// An image too large for memory is predicted in tiles that overlap. Each gives up a margin, where
// it lacks context, and fades into its neighbours.
namespace fcnseg {

// What tiling needs to know of a network, in the pixels of its input.
struct Footprint {
  int stride = 1;  // Of its coarsest map. Tiles start at multiples, and so pool the same pixels.
  int margin = 0;
  double bytes_per_pixel = 0;   // Of the maps that are alive at once, without the logits.
  bool pools_globally = false;  // Then a tile's size changes all of its result.
};

[[nodiscard]] Footprint FootprintOf(const Graph& graph);

// One tile along one axis, in the image's pixels.
struct TileSpan {
  int begin = 0;
  int end = 0;
  int working_length = 0;  // In the network's pixels.
  // The pixels that are settled once this tile is predicted. The `fade_in` first are mixed with the
  // tile before, and the `fade_out` after the last are left for the next one to mix.
  int settled_begin = 0;
  int settled_end = 0;
  int fade_in = 0;
  int fade_out = 0;
};

struct TileGrid {
  Size size;
  std::vector<TileSpan> columns;
  std::vector<TileSpan> rows;

  [[nodiscard]] bool single() const { return columns.size() == 1 && rows.size() == 1; }
};

[[nodiscard]] TileGrid OneTile(Size image, Size working);

// Tiles of at most about `tile_pixels` and `most_rows` at the working size, unless margins would
// then be most of them.
[[nodiscard]] TileGrid PlanTiles(Size image, Size working, const Footprint& footprint,
                                 double tile_pixels, double most_rows);

// Joins the probabilities of tiles that come row by row. It keeps only where they fade.
class TileBlender final : public ProbabilityMap {
 public:
  TileBlender(int width, int classes) : width_(width), classes_(classes) {}

  // `tile` is in its own coordinates. Returns the pixels of the image that it settles, which can be
  // read until Finish.
  Rect Begin(const TileSpan& column, const TileSpan& row, const ProbabilityMap& tile);
  void Finish(ParallelFor& parallel);

  [[nodiscard]] int classes() const override { return classes_; }
  void Fill(Rect rect, FeatureView probabilities) const override;
  [[nodiscard]] Label SureWinner(Rect rect) const override;

 private:
  [[nodiscard]] Rect InTile(Rect rect) const { return rect.Shifted(-column_.begin, -row_.begin); }

  int width_;
  int classes_;
  TileSpan column_;
  TileSpan row_;
  const ProbabilityMap* tile_ = nullptr;
  FeatureMap beside_;  // Where the latest tile fades out to the right.
  FeatureMap below_;   // Where the latest tile of each column fades out downwards.
};

}  // namespace fcnseg
