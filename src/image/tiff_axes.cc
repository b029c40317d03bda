#include "image/tiff_axes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <pugixml.hpp>
#include <ranges>

#include "base/text.h"
#include "image/decoded.h"

namespace fcnseg {
namespace {

// Bounds products of declared lengths, far above any real stack.
constexpr Index kMaxPlaneCount = Index{1} << 30;

// Planes that fill an array: plane i has channel i / channel_stride % channel_count.
struct DenseLayout {
  Index plane_count = 1;
  Index channel_count = 1;
  Index channel_stride = 1;

  // Axes come from the fastest to the slowest.
  void AddAxis(Index length, bool is_channel_axis) {
    length = std::clamp<Index>(length, 1, kMaxPlaneCount);
    if (is_channel_axis) {
      channel_count = length;
      channel_stride = plane_count;
    }
    plane_count = std::min(plane_count * length, kMaxPlaneCount);
  }
};

// Lines of key=value. `order` names the axes, the fastest first.
DenseLayout ParseImageJLayout(std::string_view description) {
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view line : Split(description, "\r\n")) {
    const std::size_t separator = line.find('=');
    if (separator == std::string_view::npos) continue;
    values[line.substr(0, separator)] = line.substr(separator + 1);
  }
  const auto get_count = [&](std::string_view key) {
    return ParseNumber<Index>(values[key]).value_or(1);
  };
  DenseLayout layout;
  for (const char axis : values["order"].empty() ? "czt" : Lowercase(values["order"])) {
    if (axis == 'c') layout.AddAxis(get_count("channels"), true);
    if (axis == 'z') layout.AddAxis(get_count("slices"), false);
    if (axis == 't') layout.AddAxis(get_count("frames"), false);
  }
  const Index image_count = std::clamp<Index>(get_count("images"), 1, kMaxPlaneCount);
  if (image_count % (layout.channel_count * layout.channel_stride) != 0) {
    return {.plane_count = image_count};
  }
  layout.plane_count = image_count;
  return layout;
}

// {"shape": [5, 3, 480, 640], "axes": "ZCYX"}. A plane takes the last two axes, or three if it has
// several samples per pixel.
std::optional<DenseLayout> ParseTifffileLayout(const std::string& description,
                                               int samples_per_pixel) {
  const auto json = nlohmann::json::parse(description, nullptr, false);
  const auto shape = json.find("shape");
  const auto axes = json.find("axes");
  if (shape == json.end() || !shape->is_array() ||
      !std::ranges::all_of(*shape, &nlohmann::json::is_number_integer)) {
    return std::nullopt;
  }
  std::vector<Index> lengths = *shape;
  std::string names = axes != json.end() && axes->is_string() ? axes->get<std::string>() : "";
  names.resize(lengths.size());
  while (lengths.size() > 2 && lengths.back() == 1) lengths.pop_back();
  DenseLayout layout;
  for (Index i = std::ssize(lengths) - (samples_per_pixel > 1 ? 4 : 3); i >= 0; --i) {
    layout.AddAxis(lengths[i], names[i] == 'C');
  }
  return layout;
}

std::optional<DenseLayout> ParseDenseLayout(const std::string& description, int samples_per_pixel) {
  if (description.starts_with("ImageJ=")) return ParseImageJLayout(description);
  if (description.starts_with("{\"shape\"")) {
    return ParseTifffileLayout(description, samples_per_pixel);
  }
  return std::nullopt;
}

PlaneGroups GroupDensePlanes(const DenseLayout& layout) {
  const Index stride = layout.channel_stride;
  PlaneGroups groups(layout.plane_count / layout.channel_count);
  for (Index i = 0; i < layout.plane_count; ++i) {
    groups[i / (stride * layout.channel_count) * stride + i % stride].push_back(i);
  }
  return groups;
}

// OME-XML may give its elements a namespace prefix.
auto FindChildren(pugi::xml_node parent, std::string_view local_name) {
  return parent.children() | std::views::filter([local_name](pugi::xml_node child) {
           const std::string_view name = child.name();
           return name.substr(name.find(':') + 1) == local_name;
         }) |
         std::ranges::to<std::vector>();
}

// Follows the TiffData elements of the OME-TIFF specification. Planes in other files of a
// multi-file data set are not read.
class OmePlaneGrouper {
 public:
  OmePlaneGrouper(pugi::xml_node root, int samples_per_pixel, Index plane_count)
      : root_(root),
        file_uuid_(root.attribute("UUID").value()),
        samples_per_pixel_(std::max(samples_per_pixel, 1)),
        is_assigned_(plane_count) {}

  PlaneGroups Group() && {
    for (const pugi::xml_node image : FindChildren(root_, "Image")) {
      for (const pugi::xml_node pixels : FindChildren(image, "Pixels")) AddImage(pixels);
    }
    if (std::ranges::all_of(groups_, [](const auto& group) { return group.size() == 1; }))
      return {};
    std::ranges::sort(groups_);
    return std::move(groups_);
  }

 private:
  static Index GetAttribute(pugi::xml_node node, const std::string& name, Index minimum) {
    return std::clamp<Index>(node.attribute(name.c_str()).as_llong(), minimum, kMaxPlaneCount);
  }

  bool IsInThisFile(pugi::xml_node tiff_data) {
    const auto uuids = FindChildren(tiff_data, "UUID");
    if (uuids.empty()) return true;
    // Some writers give the file no UUID of its own.
    if (file_uuid_.empty()) file_uuid_ = Trim(uuids[0].child_value());
    return Trim(uuids[0].child_value()) == file_uuid_;
  }

  // The layout of an image's planes, and the index in it of the first plane of `tiff_data`.
  [[nodiscard]] std::pair<DenseLayout, Index> Locate(pugi::xml_node pixels,
                                                     pugi::xml_node tiff_data) const {
    DenseLayout layout;
    Index first_index = 0;
    for (const char axis : std::string_view(pixels.attribute("DimensionOrder").value())) {
      if (axis != 'C' && axis != 'Z' && axis != 'T') continue;
      const Index length = GetAttribute(pixels, std::string("Size") + axis, 1);
      const Index position = GetAttribute(tiff_data, std::string("First") + axis, 0);
      first_index = std::min(first_index + position * layout.plane_count, kMaxPlaneCount);
      // SizeC counts each sample of an RGB plane.
      layout.AddAxis(axis == 'C' ? length / samples_per_pixel_ : length, axis == 'C');
    }
    return {layout, first_index};
  }

  void AddImage(pugi::xml_node pixels) {
    // From the index of an image's first channel, and then from the channel, to the directory.
    std::map<Index, std::map<Index, Index>> directories;
    for (const pugi::xml_node tiff_data : FindChildren(pixels, "TiffData")) {
      if (!IsInThisFile(tiff_data)) continue;
      const auto [layout, first_index] = Locate(pixels, tiff_data);
      const Index first_directory = GetAttribute(tiff_data, "IFD", 0);
      const Index default_count = tiff_data.attribute("IFD").empty() ? std::ssize(is_assigned_) : 1;
      const Index count = std::min<Index>(tiff_data.attribute("PlaneCount").as_llong(default_count),
                                          layout.plane_count - first_index);
      for (Index i = 0; i < count; ++i) {
        const Index directory = first_directory + i;
        if (directory >= std::ssize(is_assigned_) || is_assigned_[directory]) break;
        is_assigned_[directory] = true;
        const Index channel = (first_index + i) / layout.channel_stride % layout.channel_count;
        directories[first_index + i - channel * layout.channel_stride][channel] = directory;
      }
      if (layout.channel_count > 1 && first_directory + count > std::ssize(is_assigned_)) {
        ThrowCorrupt(fmt::format("its OME metadata lists {} planes, but it holds {}",
                                 first_directory + count, is_assigned_.size()));
      }
    }
    for (const auto& channels : directories | std::views::values) {
      groups_.push_back(channels | std::views::values | std::ranges::to<std::vector>());
    }
  }

  pugi::xml_node root_;
  std::string file_uuid_;
  int samples_per_pixel_;
  std::vector<bool> is_assigned_;
  PlaneGroups groups_;
};

}  // namespace

Index GetDeclaredPlaneCount(const std::string& description, int samples_per_pixel) {
  const std::optional<DenseLayout> layout = ParseDenseLayout(description, samples_per_pixel);
  return layout ? layout->plane_count : 0;
}

PlaneGroups GroupChannelPlanes(const std::string& description, int samples_per_pixel,
                               Index plane_count) {
  // Tools that extract or append planes keep the description, which then no longer applies.
  if (plane_count == 1) return {};
  if (const auto layout = ParseDenseLayout(description, samples_per_pixel)) {
    const bool has_channels = layout->channel_count > 1 && layout->plane_count == plane_count;
    return has_channels ? GroupDensePlanes(*layout) : PlaneGroups();
  }
  pugi::xml_document document;
  if (!document.load_string(description.c_str())) return {};
  const auto roots = FindChildren(document, "OME");
  if (roots.empty()) return {};
  return OmePlaneGrouper(roots[0], samples_per_pixel, plane_count).Group();
}

}  // namespace fcnseg
