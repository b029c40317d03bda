#include "predict/objects.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace fcnseg {
namespace {

Object Measure(std::span<const Run> runs) {
  Object object{.label = runs[0].label, .runs = runs};
  int left = runs[0].begin;
  int right = runs[0].end;
  for (const Run& run : runs) {
    const int length = run.end - run.begin;
    object.pixels += length;
    object.centre[0] += length * (run.begin + length / 2.0);
    object.centre[1] += length * (run.y + 0.5);
    left = std::min(left, run.begin);
    right = std::max(right, run.end);
  }
  for (double& sum : object.centre) sum /= static_cast<double>(object.pixels);
  object.box = {left, runs[0].y, {right - left, runs.back().y + 1 - runs[0].y}};
  return object;
}

}  // namespace

void ObjectFinder::Add(const LabelMap& rows) {
  for (int y = 0; y < rows.size.height; ++y, ++height_) {
    const Label* row = rows.At(0, y);
    Index above = std::exchange(row_above_, std::ssize(runs_));
    for (int begin = 0, end = 0; begin < rows.size.width; begin = end) {
      while (end < rows.size.width && row[end] == row[begin]) ++end;
      const Index run = std::ssize(runs_);
      runs_.push_back({height_, begin, end, row[begin]});
      parents_.push_back(run);
      // The last run above that this one touches may touch the next one too.
      for (; above < row_above_ && runs_[above].begin < end; ++above) {
        if (runs_[above].label == row[begin]) {
          const auto [first, second] = std::minmax({Root(above), Root(run)});
          parents_[second] = first;
        }
        if (runs_[above].end > end) break;
      }
    }
  }
}

Index ObjectFinder::Root(Index run) {
  while (parents_[run] != run) run = parents_[run] = parents_[parents_[run]];
  return run;
}

std::vector<Object> ObjectFinder::Finish() {
  // A counting sort by first run.
  std::vector<Index> starts(runs_.size() + 1);
  for (Index run = 0; run < std::ssize(runs_); ++run) ++starts[(parents_[run] = Root(run)) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Run> sorted(runs_.size());
  for (Index run = 0; run < std::ssize(runs_); ++run) sorted[starts[parents_[run]]++] = runs_[run];
  runs_ = std::move(sorted);

  std::vector<Object> objects;
  Index begin = 0;
  for (const Index end : starts) {
    if (end > begin) objects.push_back(Measure(std::span(runs_).subspan(begin, end - begin)));
    begin = end;
  }
  return objects;
}

// Run i has side 2i at its left, which leads up, and side 2i + 1 at its right, which leads down.
// Along each line of the grid, level edges join the ends of sides in pairs. Where two pixels meet
// at a corner, taking the left side first crosses over to the other pixel.
std::vector<Ring> Outline(const Object& object) {
  const auto is_right = [](Index side) { return side % 2 == 1; };
  const auto head = [&](Index side) {
    const Run& run = object.runs[side / 2];
    return is_right(side) ? Vertex{run.end, run.y + 1} : Vertex{run.begin, run.y};
  };
  struct End {
    int y = 0;
    int x = 0;
    Index side = 0;
  };
  const Index sides = 2 * std::ssize(object.runs);
  std::vector<End> ends;
  for (Index side = 0; side < sides; ++side) {
    const int y = object.runs[side / 2].y;
    ends.insert(ends.end(), {{y, head(side).x, side}, {y + 1, head(side).x, side}});
  }
  std::ranges::sort(ends, {}, [&](const End& e) { return std::tuple(e.y, e.x, is_right(e.side)); });
  std::vector<Index> next(sides);
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const bool leads = head(ends[i].side).y == ends[i].y;
    next[ends[leads ? i : i + 1].side] = ends[leads ? i + 1 : i].side;
  }

  constexpr Index kTraced = -1;
  std::vector<Ring> rings;
  for (Index first = 0; first < sides; ++first) {
    if (next[first] != kTraced) rings.emplace_back();
    for (Index side = first; next[side] != kTraced; side = std::exchange(next[side], kTraced)) {
      const Vertex from = head(side);
      const int x = head(next[side]).x;
      if (x != from.x) rings.back().insert(rings.back().end(), {from, {x, from.y}});
    }
  }
  return rings;
}

}  // namespace fcnseg
