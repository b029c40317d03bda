#include "data/layout/stacks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "data/gather.h"
#include "image/tiff_raster.h"

namespace fcnseg {
namespace {

bool HaveSameWindows(const std::vector<Page>& images, const std::vector<Page>& masks) {
  return std::ranges::equal(images, masks, {}, &Page::window, &Page::window);
}

std::vector<Pair> PagesOf(Pair pair, Findings& findings) {
  std::vector<Page> images = ListParts(pair.image);
  std::vector<Page> masks = ListParts(pair.mask);
  const bool cut =
      std::ranges::any_of(images, &Page::is_window) || std::ranges::any_of(masks, &Page::is_window);
  if (cut && (!HaveSameWindows(images, masks) || !pair.more_masks.empty())) {
    findings.warnings.push_back(
        {pair.image, "is a big raster, but must be read whole for each crop",
         "Save it and its one mask as tiled TIFF files of one size, which are read by windows."});
    images = ListPages(pair.image);
    masks = ListPages(pair.mask);
  }
  const auto check_page_count = [&](const std::filesystem::path& mask, std::size_t count) {
    if (count == images.size()) return;
    throw Error(
        {mask,
         fmt::format("has {}, but its image {} has {}", Counted(static_cast<Index>(count), "page"),
                     pair.image.string(), images.size()),
         "A stack needs a mask for each page. If the pages are bands, save them as one."});
  };
  check_page_count(pair.mask, masks.size());
  std::vector<std::vector<Page>> more_masks;
  for (const std::filesystem::path& file : pair.more_masks) {
    check_page_count(file, more_masks.emplace_back(ListPages(file)).size());
  }
  std::vector<Pair> pages(images.size() - 1, pair);
  pages.push_back(std::move(pair));
  for (std::size_t i = 0; i < pages.size(); ++i) {
    pages[i].image_page = images[i];
    pages[i].mask_page = masks[i];
    for (const std::vector<Page>& more : more_masks) pages[i].more_mask_pages.push_back(more[i]);
  }
  return pages;
}

}  // namespace

std::vector<Pair> ExpandStacks(std::vector<Pair> pairs, ParallelFor& parallel, Findings& findings) {
  auto stacks = Gather(std::ssize(pairs), parallel, findings, [&](Index i, Findings& found) {
    return PagesOf(std::move(pairs[i]), found);
  });
  pairs.clear();
  for (std::vector<Pair>& pages : stacks) std::ranges::move(pages, std::back_inserter(pairs));
  return pairs;
}

}  // namespace fcnseg
