#include "interop/imported_classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

constexpr auto kDatasets = std::to_array<std::pair<std::string_view, KnownDataset>>({
    {"voc", KnownDataset::kVoc},
    {"ade20k", KnownDataset::kAde20k},
    {"cityscapes", KnownDataset::kCityscapes},
    {"context", KnownDataset::kContext},
});

bool AreDistinct(const std::vector<std::string>& names) {
  return std::set(names.begin(), names.end()).size() == names.size() &&
         !std::ranges::contains(names, "");
}

LabelTable Named(const std::vector<std::string>& names) {
  LabelTable table = NumberedClasses(static_cast<int>(names.size()));
  for (int i = 0; i < table.size(); ++i) table.classes[i].name = names[i];
  return table;
}

}  // namespace

LabelTable GivenClasses(const std::string& text, int count) {
  if (Lowercase(text) == "numbered") return NumberedClasses(count);
  std::vector<std::string> names;
  for (const auto name : std::views::split(text, ',')) {
    names.emplace_back(Trim({name.begin(), name.end()}));
  }
  LabelTable table = Named(names);
  for (const auto& [name, dataset] : kDatasets) {
    if (Lowercase(text) == name) table = LabelsOf(dataset);
  }
  if (table.size() != count || !AreDistinct(names)) {
    throw OptionError(
        {.cause = fmt::format("the checkpoint has {}, and '{}' does not name as many",
                              Counted(count, "class"), text),
         .remedy = "Give a different name for each, with commas between them, or one of voc, "
                   "ade20k, cityscapes, context and numbered."});
  }
  return table;
}

// A well-known data set's table also says how its masks are numbered, so it is kept where the
// checkpoint's names begin as its own do.
LabelTable StoredClasses(const Checkpoint& checkpoint) {
  std::vector<std::string> names;
  names.reserve(checkpoint.class_names.size());
  for (const std::string& name : checkpoint.class_names) names.emplace_back(Trim(name));
  for (const auto& [name, dataset] : kDatasets) {
    const LabelTable known = LabelsOf(dataset);
    constexpr int kCompared = 4;
    if (known.classes.size() == names.size() &&
        std::ranges::equal(known.Names() | std::views::take(kCompared),
                           names | std::views::take(kCompared))) {
      LabelTable table = known;
      if (AreDistinct(names)) {
        for (int i = 0; i < table.size(); ++i) table.classes[i].name = names[i];
      }
      return table;
    }
  }
  LabelTable table =
      AreDistinct(names) ? Named(names) : NumberedClasses(static_cast<int>(names.size()));
  if (checkpoint.class_colours.size() == names.size()) {
    for (int i = 0; i < table.size(); ++i) table.classes[i].colour = checkpoint.class_colours[i];
  }
  return table;
}

std::optional<std::string> UsualClasses(const Origin& origin, int count) {
  for (const auto& [name, dataset] : kDatasets) {
    if (LabelsOf(dataset).size() == count && std::ranges::contains(origin.datasets, dataset))
      return std::string(name);
  }
  return std::nullopt;
}

}  // namespace fcnseg
