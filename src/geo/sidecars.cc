#include "geo/sidecars.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// `prefix` with the first of the `suffixes`, in either case, that names a regular, non-empty file.
fs::path FindFirstFile(const fs::path& prefix, std::initializer_list<std::string> suffixes) {
  for (const std::string& lower : suffixes) {
    std::string upper = lower;
    std::ranges::transform(lower, upper.begin(), [](unsigned char c) { return std::toupper(c); });
    for (const std::string& suffix : {lower, upper}) {
      fs::path file = prefix.native() + suffix;
      std::error_code error;
      if (fs::file_size(file, error) > 0 && !error) return file;
    }
  }
  return {};
}

}  // namespace

Sidecars FindSidecars(const fs::path& image) {
  Sidecars sidecars{.aux_xml = FindFirstFile(image, {".aux.xml"}),
                    .mask = FindFirstFile(image, {".msk"})};
  const std::string extension = Lowercase(image.extension().string());
  if (extension.size() < 3) return sidecars;
  const std::string abbreviation{'.', extension[1], extension.back(), 'w'};
  sidecars.world_file =
      FindFirstFile(fs::path(image).replace_extension(), {abbreviation, extension + 'w', ".wld"});
  return sidecars;
}

}  // namespace fcnseg
