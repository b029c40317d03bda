#include "kernels/resample_argmax.h"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/pixelwise.h"

namespace fcnseg::kernels {
namespace {

// A run of output pixels, along one axis, that lie between the same two input pixels.
struct Span {
  int begin = 0;
  int end = 0;
  int low = 0;
  int high = 0;
};

Span SpanFrom(const std::vector<Tap>& taps, int begin, int limit) {
  int end = begin + 1;
  while (end < limit && taps[end].low == taps[begin].low) ++end;
  return {begin, end, taps[begin].low, taps[end - 1].high};
}

// The output pixels between four input pixels. Every value inside is a mix of the corners', so a
// class that another beats at all four can win nowhere.
class Cell {
 public:
  Cell(ConstFeatureView scores, const LabelMap& winners, Span columns, Span rows)
      : columns_(columns), rows_(rows), classes_(scores.channels) {
    for (int i = 0; i < 4; ++i) {
      const int x = i % 2 == 0 ? columns.low : columns.high;
      const int y = i < 2 ? rows.low : rows.high;
      corners_[i] = scores.At(x, y);
      winners_[i] = *winners.At(x, y);
    }
  }

  void Paint(const Sampling& sampling, View<Label> labels) const {
    if (std::ranges::count(winners_, winners_[0]) == 4) {
      for (int y = rows_.begin; y < rows_.end; ++y) {
        std::fill(labels.At(columns_.begin, y), labels.At(columns_.end, y), winners_[0]);
      }
      return;
    }
    std::array<Label, kMaxClasses> storage;
    const std::span<const Label> rivals = FindRivals(storage);
    for (int y = rows_.begin; y < rows_.end; ++y) {
      for (int x = columns_.begin; x < columns_.end; ++x) {
        *labels.At(x, y) = Best(rivals, sampling.columns[x].share, sampling.rows[y].share);
      }
    }
  }

 private:
  [[nodiscard]] std::span<const Label> FindRivals(std::span<Label> storage) const {
    std::size_t count = 0;
    for (int c = 0; c < classes_; ++c) {
      const auto beats = [&](Label winner) {
        return std::ranges::all_of(corners_, [&](const float* at) { return at[winner] > at[c]; });
      };
      if (std::ranges::none_of(winners_, beats)) storage[count++] = static_cast<Label>(c);
    }
    return storage.first(count);
  }

  [[nodiscard]] Label Best(std::span<const Label> rivals, float across, float down) const {
    const auto mix = [](float low, float high, float share) { return low + share * (high - low); };
    const auto score = [&](Label c) {
      return mix(mix(corners_[0][c], corners_[2][c], down),
                 mix(corners_[1][c], corners_[3][c], down), across);
    };
    Label best = rivals[0];
    float most = score(best);
    for (const Label rival : rivals.subspan(1)) {
      const float value = score(rival);
      if (value > most) best = rival;
      most = std::max(most, value);
    }
    return best;
  }

  Span columns_;
  Span rows_;
  int classes_;
  std::array<const float*, 4> corners_{};  // Top left, top right, bottom left, bottom right.
  std::array<Label, 4> winners_{};
};

}  // namespace

void ResampleArgmax(ConstFeatureView scores, const Sampling& sampling, View<Label> labels,
                    LabelMap& winners, ParallelFor& parallel) {
  winners.Reshape(scores.size, 1);
  Argmax(scores, winners.view(), parallel);

  constexpr int kRowsPerPiece = 32;
  const auto [width, height] = labels.size;
  const auto mixes = [](const Tap& tap) { return tap.share != 0; };
  if (std::ranges::none_of(sampling.columns, mixes) && std::ranges::none_of(sampling.rows, mixes)) {
    for (int y = 0; y < height; ++y) {
      const Label* row = winners.At(0, sampling.rows[y].low);
      for (int x = 0; x < width; ++x) *labels.At(x, y) = row[sampling.columns[x].low];
    }
    return;
  }
  parallel(CeilDiv(height, kRowsPerPiece), [&](Index piece, int /*worker*/) {
    const int top = static_cast<int>(piece) * kRowsPerPiece;
    const int bottom = std::min(top + kRowsPerPiece, height);
    for (Span rows{.end = top}; rows.end < bottom;) {
      rows = SpanFrom(sampling.rows, rows.end, bottom);
      for (Span columns; columns.end < width;) {
        columns = SpanFrom(sampling.columns, columns.end, width);
        Cell(scores, winners, columns, rows).Paint(sampling, labels);
      }
    }
  });
}

}  // namespace fcnseg::kernels
