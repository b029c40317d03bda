#include "image/png_rows.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "base/text.h"

namespace fcnseg {
namespace {

std::uint32_t BigEndian(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4)) number = number << 8 | static_cast<std::uint8_t>(byte);
  return number;
}

// A chunk is its body's length, its name, its body and a checksum of those two.
std::optional<std::string> JoinPixelChunks(std::string_view file) {
  constexpr std::size_t kSignature = 8;
  constexpr std::size_t kFrame = 12;
  std::string joined;
  joined.reserve(file.size());
  for (file.remove_prefix(kSignature); file.size() >= kFrame;) {
    const std::size_t length = BigEndian(file);
    if (length > file.size() - kFrame) break;
    const std::string_view checked = file.substr(4, 4 + length);
    if (libdeflate_crc32(0, checked.data(), checked.size()) != BigEndian(file.substr(8 + length))) {
      break;
    }
    if (checked.starts_with("IEND")) return joined;
    if (checked.starts_with("IDAT")) {
      joined += checked.substr(4);
    } else if (!joined.empty()) {
      break;
    }
    file.remove_prefix(kFrame + length);
  }
  return std::nullopt;
}

enum Filter : std::uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

template <Filter Kind>
int Predict(int left, int up, int corner) {
  if (Kind == kSub) return left;
  if (Kind == kAverage) return (left + up) / 2;
  const int from_left = std::abs(up - corner);
  const int from_up = std::abs(left - corner);
  const int from_corner = std::abs(left + up - 2 * corner);
  const int other = from_up <= from_corner ? up : corner;
  return from_left <= std::min(from_up, from_corner) ? left : other;
}

// Undoes a filter that looks to the left. Masks are mostly stretches of zeros in the file, where a
// row repeats its last pixel or the row above: those are copied.
template <int Step, Filter Kind>
void Restore(std::uint8_t* row, const std::uint8_t* above, Index length) {
  constexpr Index kStretch = Index{16} * Step;
  static constexpr std::uint8_t kZeros[kStretch] = {};
  int left[Step] = {};
  int corner[Step] = {};
  for (Index start = 0; start < length; start += kStretch) {
    const Index end = std::min(start + kStretch, length);
    const bool zeros = end - start == kStretch && std::memcmp(row + start, kZeros, kStretch) == 0;
    if (Kind == kSub && zeros) {
      for (Index i = 0; i < kStretch; ++i) {
        row[start + i] = static_cast<std::uint8_t>(left[i % Step]);
      }
    } else if (Kind == kPaeth && zeros && std::ranges::equal(left, corner)) {
      std::memcpy(row + start, above + start, kStretch);
      for (int c = 0; c < Step; ++c) left[c] = corner[c] = above[end - Step + c];
    } else {
      for (Index i = start; i < end; i += Step) {
#pragma GCC unroll 4
        for (int c = 0; c < Step; ++c) {
          const int up = above[i + c];
          left[c] = (row[i + c] + Predict<Kind>(left[c], up, corner[c])) & 0xFF;
          corner[c] = up;
          row[i + c] = static_cast<std::uint8_t>(left[c]);
        }
      }
    }
  }
}

// Each row of `data` starts with its filter's number, which is dropped as the rows close up.
template <int Step>
bool Unfilter(std::uint8_t* data, Size size) {
  const Index length = Index{size.width} * Step;
  const std::vector<std::uint8_t> nothing(length);
  const std::uint8_t* above = nothing.data();
  for (Index y = 0; y < size.height; ++y) {
    const std::uint8_t filter = data[y * (length + 1)];
    std::uint8_t* row = data + y * length;
    std::memmove(row, row + y + 1, length);
    switch (filter) {
      case kNone:
        break;
      case kSub:
        Restore<Step, kSub>(row, above, length);
        break;
      case kUp:
        for (Index i = 0; i < length; ++i) row[i] += above[i];
        break;
      case kAverage:
        Restore<Step, kAverage>(row, above, length);
        break;
      case kPaeth:
        Restore<Step, kPaeth>(row, above, length);
        break;
      default:
        return false;
    }
    above = row;
  }
  return true;
}

}  // namespace

bool InflatePngRows(Bytes file, Image& rows) {
  const std::optional<std::string> deflated = JoinPixelChunks(AsText(file));
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!deflated || !inflater) return false;
  const Index bytes = rows.size.area() * rows.channels;
  rows.values.resize(bytes + rows.size.height);
  std::uint8_t* data = rows.values.data();
  bool whole = libdeflate_zlib_decompress(inflater.get(), deflated->data(), deflated->size(), data,
                                          rows.values.size(), nullptr) == LIBDEFLATE_SUCCESS;
  constexpr std::array kByStep = {Unfilter<1>, Unfilter<2>, Unfilter<3>, Unfilter<4>};
  whole = whole && kByStep.at(rows.channels - 1)(data, rows.size);
  rows.values.resize(bytes);
  return whole;
}

}  // namespace fcnseg
