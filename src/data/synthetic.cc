#include "data/synthetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/atomic_file.h"
#include "base/random.h"
#include "image/jpeg.h"
#include "image/png.h"
#include "schema/label_table.h"

namespace fcnseg {
namespace {

constexpr Size kSize{128, 96};
constexpr int kShapes = 3;
constexpr std::string_view kDescription = "classes: [background, disc, box, triangle]\n";

// Whether a point lies in a shape that spans -1 to 1.
bool Inside(Label shape, double x, double y) {
  if (shape == 1) return x * x + y * y <= 1;
  if (shape == 2) return std::abs(x) <= 0.85 && std::abs(y) <= 0.85;
  return y <= 1 && 2 * std::abs(x) <= y + 1;
}

struct Scene {
  Image image;
  LabelMap labels;
};

Scene Draw(Random random) {
  Scene sample{Image(kSize, 3), LabelMap(kSize)};
  std::array<double, 3> colour{};
  const auto paint = [&](int x, int y, Label label) {
    *sample.labels.At(x, y) = label;
    for (int c = 0; c < 3; ++c) {
      sample.image.At(x, y)[c] =
          static_cast<std::uint8_t>(std::clamp(colour[c] + random.Uniform(-25, 25), 0.0, 255.0));
    }
  };

  colour.fill(random.Uniform(50, 170));
  for (int y = 0; y < kSize.height; ++y) {
    for (int x = 0; x < kSize.width; ++x) paint(x, y, 0);
  }
  for (int count = random.Between(2, 4); count > 0; --count) {
    // Each kind leans to one primary colour, so that seconds of training can learn it.
    const auto shape = static_cast<Label>(random.Between(1, kShapes));
    for (double& channel : colour) channel = random.Uniform(30, 150);
    colour[shape - 1] = random.Uniform(170, 240);
    const double radius = random.Uniform(12, 26);
    const double centre_x = random.Uniform(0, kSize.width);
    const double centre_y = random.Uniform(0, kSize.height);
    for (int y = 0; y < kSize.height; ++y) {
      for (int x = 0; x < kSize.width; ++x) {
        if (Inside(shape, (x - centre_x) / radius, (y - centre_y) / radius)) paint(x, y, shape);
      }
    }
  }
  return sample;
}

}  // namespace

void WriteShapesDataset(const std::filesystem::path& folder, int pairs, std::uint64_t seed) {
  RequireUnusedFolder(folder);
  CreateFolder(folder / "images");
  CreateFolder(folder / "masks");
  const std::vector<Rgb> colours = NumberedClasses(kShapes + 1).Colours();
  for (int i = 0; i < pairs; ++i) {
    const Scene sample = Draw(Random(seed, Purpose::kSynthetic, {static_cast<std::uint64_t>(i)}));
    WriteFile(folder / fmt::format("images/{:03}.jpg", i), EncodeJpeg(sample.image),
              IfExists::kFail);
    WriteFile(folder / fmt::format("masks/{:03}.png", i), EncodeLabelsPng(sample.labels, colours),
              IfExists::kFail);
  }
  WriteFile(folder / "dataset.yaml", kDescription, IfExists::kFail);
}

}  // namespace fcnseg
