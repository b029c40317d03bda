#include "image/npy.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "fcnseg/error.h"

namespace fcnseg {
namespace {

constexpr std::string_view kSignature("\x93NUMPY\x01\x00", 8);
constexpr Index kDataOffset = 128;

}  // namespace

void ScatterToPlanes(const FeatureMap& block, Rect rect, Size whole,
                     const std::function<void(Index, std::span<const float>)>& store) {
  // Gathering a cache line's worth of planes at once keeps the reading linear in the block's size.
  constexpr int kPlanesAtOnce = 16;
  const Index area = rect.size.area();
  const Index run = rect.size.width == whole.width ? area : rect.size.width;
  std::vector<float> planes;
  for (int first = 0; first < block.channels; first += kPlanesAtOnce) {
    const int count = std::min(kPlanesAtOnce, block.channels - first);
    planes.resize(count * area);
    for (Index i = 0; i < area; ++i) {
      for (int c = 0; c < count; ++c) planes[c * area + i] = block.view().Pixel(i)[first + c];
    }
    for (Index i = 0; i < count * area; i += run) {
      const Index row = (first + i / area) * whole.height + rect.top + i % area / run;
      store(row * whole.width + rect.left, std::span(planes).subspan(i, run));
    }
  }
}

NpyWriter::NpyWriter(std::filesystem::path path, Size size, int channels)
    : path_(std::move(path)), size_(size), file_(path_) {
  constexpr std::uint16_t kHeaderBytes = kDataOffset - kSignature.size() - 2;
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}, {}), }}", channels,
                  size.height, size.width);
  header.resize(kHeaderBytes, ' ');
  header.back() = '\n';
  file_.Write(kSignature);
  file_.Write(std::array{kHeaderBytes});
  file_.Write(header);
  stream_.open(file_.draft(), std::ios::in | std::ios::binary);
}

void NpyWriter::Add(Rect rect, const FeatureMap& block) {
  ScatterToPlanes(block, rect, size_, [&](Index offset, std::span<const float> values) {
    stream_.seekp(kDataOffset + offset * Index{sizeof(float)});
    stream_.write(reinterpret_cast<const char*>(values.data()), std::ssize(std::as_bytes(values)));
  });
  if (stream_.flush()) return;
  throw Error({path_, "cannot be written", "Check the folder's permissions and free space."});
}

}  // namespace fcnseg
