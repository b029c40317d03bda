#include "data/example.h"

#include <fmt/format.h>

namespace fcnseg {

std::string DescribePart(const Pair& pair) {
  if (pair.mask_page.is_window()) {
    const Rect window = pair.mask_page.window;
    return fmt::format("the window at {}, {} ", window.left, window.top);
  }
  if (pair.mask_page.number > 0) return fmt::format("page {} ", pair.mask_page.number);
  return "";
}

std::string GetRelativeName(const Pair& pair, const std::filesystem::path& data) {
  namespace fs = std::filesystem;
  const auto normalize = [](const fs::path& path) { return fs::absolute(path).lexically_normal(); };
  const fs::path root = fs::is_directory(data) ? normalize(data) : normalize(data).parent_path();
  fs::path name = normalize(pair.image).lexically_relative(root);
  name.replace_filename(PageStem(pair.image, pair.image_page) + pair.image.extension().string());
  return name.string();
}

}  // namespace fcnseg
