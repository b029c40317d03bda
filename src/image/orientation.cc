#include "image/orientation.h"

namespace fcnseg {

int ExifOrientation(std::span<const std::uint8_t> exif) {
  constexpr std::size_t kOrientationTag = 0x0112;
  constexpr std::size_t kEntryBytes = 12;
  const bool big_endian = !exif.empty() && exif[0] == 'M';
  // Reads as 0 past the end.
  const auto number = [&](std::size_t offset, std::size_t length) {
    std::size_t value = 0;
    if (offset + length > exif.size()) return value;
    for (std::size_t i = 0; i < length; ++i) {
      value = (value << 8) | exif[offset + (big_endian ? i : length - 1 - i)];
    }
    return value;
  };

  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const std::size_t orientation = number(entry + 8, 2);
    return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
  }
  return 1;
}

}  // namespace fcnseg
