#include "data/batches.h"

#include <algorithm>
#include <numeric>

#include "base/problems.h"

namespace fcnseg {
namespace {

Batch Padded(Batch batch, Index channels) {
  const Size size = Enclosing(batch.sizes);
  const Index pixels = std::ssize(batch.sizes) * size.area();
  if (pixels == std::ssize(batch.labels)) return batch;
  Batch padded{std::vector<float>(pixels * channels), std::vector(pixels, kIgnoreLabel),
               batch.sizes};
  for (Index from = 0, i = 0; i < std::ssize(batch.sizes); ++i) {
    const auto [width, height] = batch.sizes[i];
    for (int y = 0; y < height; ++y, from += width) {
      const Index to = (i * size.height + y) * size.width;
      std::copy_n(&batch.inputs[from * channels], width * channels, &padded.inputs[to * channels]);
      std::copy_n(&batch.labels[from], width, &padded.labels[to]);
    }
  }
  return padded;
}

}  // namespace

Size Enclosing(std::span<const Size> sizes) {
  Size most;
  for (const Size size : sizes) {
    most = {std::max(most.width, size.width), std::max(most.height, size.height)};
  }
  return most;
}

std::vector<Index> BatchSource::Members(Index step) const {
  const Index count = std::ssize(examples);
  std::vector<Index> order(count);
  std::vector<Index> members;
  for (Index position = step * batch; position < (step + 1) * batch; ++position) {
    if (members.empty() || position % count == 0) {
      std::ranges::iota(order, 0);
      Random(seed, Purpose::kOrder, {static_cast<std::uint64_t>(position / count)}).Shuffle(order);
    }
    members.push_back(order[position % count]);
  }
  return members;
}

Batch BatchSource::Make(Index step, const std::vector<int>& places, Batch spent) const {
  const int channels = static_cast<int>(preprocessing.channel_order.size());
  Batch made{std::move(spent.inputs), std::move(spent.labels)};
  made.inputs.clear();
  made.labels.clear();
  made.labels.reserve(places.size() * augmentation.crop.area());
  made.inputs.reserve(places.size() * augmentation.crop.area() * channels);
  const std::vector<Index> members = Members(step);
  for (const int place : places) {
    const Example& example = examples[members[place]];
    const auto step_key = static_cast<std::uint64_t>(step);
    const auto place_key = static_cast<std::uint64_t>(place);
    const std::size_t start = made.labels.size();
    Blaming(example.files.image, [&] {
      Augment(Load(example, labels, preprocessing), preprocessing, augmentation,
              Random(seed, Purpose::kAugment, {step_key, place_key}), made);
    });
    if (loss_sampling == 1) continue;
    Random sampling(seed, Purpose::kAugment, {step_key, place_key, 1});
    for (Label& label : std::span(made.labels).subspan(start)) {
      if (!sampling.Chance(loss_sampling)) label = kIgnoreLabel;
    }
  }
  return Padded(std::move(made), channels);
}

}  // namespace fcnseg
