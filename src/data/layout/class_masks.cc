#include "data/layout/class_masks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "data/mask_files.h"
#include "schema/class_names.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// Masks that overlap by more than this IoU may be alternative annotations of the same thing.
constexpr double kMinAlternativeIou = 0.2;

constexpr auto kVersionWords = std::to_array<std::string_view>(
    {"old",       "new",    "draft",     "final",  "fixed",  "corrected", "clean",
     "cleaned",   "backup", "copy",      "binary", "bin",    "png",       "tif",
     "jpg",       "class",  "annotator", "rater",  "expert", "observer",  "reader",
     "consensus", "auto",   "machine",   "part",   "batch",  "fold",      "extra"});

struct ClassFile {
  const Match* match = nullptr;
  const fs::path* image = nullptr;
  const fs::path* mask = nullptr;
  std::string name;
};

// Whether a name suggests a version, an annotator or a batch, as "v2" and "final" do.
bool IsVersionName(const std::string& name) {
  return name.size() == 1 || std::ranges::any_of(Words(name), [](const std::string& word) {
           return IsDigits(word) || std::ranges::contains(kVersionWords, word);
         });
}

std::string JoinWords(const std::vector<std::string>& words) {
  return fmt::to_string(fmt::join(words, "_"));
}

// What distinguishes the directory of the masks from that of their images and from `common_parts`.
std::string GetDirectoryClass(const Match& match, const std::set<fs::path>& common_parts) {
  const Pile& masks = *match.masks;
  if (masks.meaning.standing != Standing::kOrdinary || !masks.tag.empty()) return "";
  std::vector<std::string> words;
  for (const fs::path& part : masks.folder) {
    if (common_parts.contains(part) || std::ranges::contains(match.images->folder, part)) continue;
    const FolderMeaning meaning = ReadFolderName(part);
    if (meaning.role == Role::kUnnamed && meaning.split.empty()) {
      words.push_back(part.string());
      continue;
    }
    std::ranges::copy_if(meaning.rest, std::back_inserter(words), [&](const std::string& word) {
      return !std::ranges::contains(match.images->meaning.rest, word);
    });
  }
  return JoinWords(words);
}

// The stem of `mask` without the image's name, object numbers and words such as "mask".
std::string GetFileClass(const fs::path& mask, const fs::path& image) {
  const std::string stem = mask.stem().string();
  const std::vector<std::string> image_words = ReadFileName(image).words;
  const std::vector<std::string> all_words = Words(stem);
  const bool has_prefix = std::ranges::starts_with(ReadFileName(mask).words, image_words);
  auto prefix = std::span(image_words).first(has_prefix ? image_words.size() : 0);
  std::vector<std::string> words;
  for (const std::string& word : all_words) {
    const bool is_number = IsDigits(word);
    if (!prefix.empty()) {
      if (prefix[0] == (is_number ? WithoutLeadingZeros(word) : word)) prefix = prefix.subspan(1);
    } else if (!is_number || (!words.empty() && words.back() == "class")) {
      words.push_back(word);
    }
  }
  const auto is_mask_word = [](const std::string& word) {
    return ReadFileName(word).mask_words > 0;
  };
  if (!std::ranges::all_of(words, is_mask_word)) std::erase_if(words, is_mask_word);
  return words.size() == all_words.size() ? stem : JoinWords(words);
}

template <typename GetName>
void AddFiles(const Match& match, const GetName& get_name, std::vector<ClassFile>& files) {
  for (const Pair& pair : match.pairing.pairs) {
    files.push_back({&match, &pair.image, &pair.mask, get_name(pair.mask, pair.image)});
    for (const fs::path& mask : pair.more_masks) {
      files.push_back({&match, &pair.image, &mask, get_name(mask, pair.image)});
    }
  }
}

// Empty unless one directory of images has several named directories of masks.
std::vector<ClassFile> NameByDirectories(std::span<const Match> matches) {
  if (std::ranges::contains(matches, MatchKind::kImageDirectory, &Match::kind)) return {};
  std::set<fs::path> common_parts(matches[0].masks->folder.begin(), matches[0].masks->folder.end());
  for (const Match& match : matches) {
    std::erase_if(common_parts, [&](const fs::path& part) {
      return !std::ranges::contains(match.masks->folder, part);
    });
  }
  std::vector<ClassFile> files;
  std::map<const Pile*, std::set<std::string>> names;
  bool has_several = false;
  for (const Match& match : matches) {
    const std::string name = GetDirectoryClass(match, common_parts);
    if (!name.empty()) names[match.images].insert(name);
    has_several = has_several || names[match.images].size() > 1;
    AddFiles(match, [&](const fs::path&, const fs::path&) -> auto& { return name; }, files);
  }
  return has_several ? files : std::vector<ClassFile>();
}

// Empty unless several names recur from image to image, which those of objects do not.
std::vector<ClassFile> NameByStems(std::span<const Match> matches) {
  if (std::ranges::contains(matches, MatchKind::kStem, &Match::kind)) return {};
  std::vector<ClassFile> files;
  for (const Match& match : matches) AddFiles(match, GetFileClass, files);
  std::map<std::string, std::set<fs::path>> images;
  for (const ClassFile& file : files) images[file.name].insert(*file.image);
  const auto recurring_count = std::ranges::count_if(files, [&](const ClassFile& file) {
    return file.name.size() > 1 && images[file.name].size() > 1;
  });
  return images.size() > 1 && 2 * recurring_count > std::ssize(files) ? files
                                                                      : std::vector<ClassFile>();
}

Index CountCommonPixels(const Spans& first, const Spans& second) {
  Index count = 0;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    count += std::max<Index>(std::min(a->end, b->end) - std::max(a->begin, b->begin), 0);
    ++(a->end < b->end ? a : b);
  }
  return count;
}

// How the masks of a sample of images relate to each other.
class OverlapSample {
 public:
  explicit OverlapSample(std::span<const ClassFile> files) {
    constexpr std::size_t kMaxImageCount = 16;
    std::map<fs::path, std::map<std::string, const fs::path*>> by_image;
    for (const ClassFile& file : files) by_image[*file.image].emplace(file.name, file.mask);
    const auto has_one_name = [](const auto& entry) { return entry.second.size() == 1; };
    shares_images = !std::ranges::all_of(by_image, has_one_name);
    if (shares_images) std::erase_if(by_image, has_one_name);
    const auto stride = static_cast<Index>(CeilDiv(by_image.size(), kMaxImageCount));
    for (const auto& masks : by_image | std::views::values | std::views::stride(stride)) {
      AddImage(masks);
    }
    for (const auto& [common, smaller, total] : std::views::values(overlaps_)) {
      const double iou = static_cast<double>(common) / static_cast<double>(total - common);
      const bool nested = 10 * common >= 9 * smaller;
      max_iou = std::max(max_iou, iou);
      coincides = coincides || iou > (nested ? 0.5 : 1.0 / 3);
    }
  }

  bool shares_images = false;  // Some image has masks of two names.
  bool binary = true;
  bool same_sizes = true;
  double max_iou = 0;
  bool coincides = false;  // Two names overlap more than different classes plausibly do.

 private:
  struct Overlap {
    Index common = 0;
    Index smaller = 0;
    Index total = 0;
  };

  void AddImage(const std::map<std::string, const fs::path*>& masks) try {
    std::map<std::string, Foreground> foregrounds;
    std::set<Size> sizes;
    for (const auto& [name, file] : masks) {
      if (NamesBackground(name) || NamesVoid(name)) continue;
      const Mask mask = ReadMask(*file);
      Foreground foreground = FindForeground(mask);
      binary = binary && foreground.binary;
      sizes.insert(mask.size());
      if (foreground.area == 0) continue;
      for (const auto& [other_name, other] : foregrounds) {
        Overlap& overlap = overlaps_[{other_name, name}];
        overlap.common += CountCommonPixels(foreground.spans, other.spans);
        overlap.smaller += std::min(foreground.area, other.area);
        overlap.total += foreground.area + other.area;
      }
      foregrounds.emplace(name, std::move(foreground));
    }
    same_sizes = same_sizes && sizes.size() <= 1;
  } catch (const Error&) {
    return;  // The scan of all pairs reports the file.
  }

  std::map<std::pair<std::string, std::string>, Overlap> overlaps_;
};

std::set<std::string> ListNames(std::span<const ClassFile> files) {
  return {std::from_range, std::views::transform(files, &ClassFile::name)};
}

// A reading that keeps only the masks called `name`.
std::string FormatOneNameYaml(std::span<const ClassFile> files, const std::string& name,
                              bool by_directory, const fs::path& root) {
  std::set<fs::path> excluded;
  for (const ClassFile& file : files) {
    if (file.name == name) continue;
    const fs::path directory = file.mask->parent_path();
    if (by_directory) {
      excluded.insert(directory);
      continue;
    }
    // The last word of the name, in the file's own letter case, in any directory of that depth.
    const std::string file_name = file.mask->filename().string();
    const std::string word = Words(file.name).back();
    fs::path pattern = root;
    for (const fs::path& part : directory.lexically_proximate(root)) {
      pattern /= ReadFolderName(part).role == Role::kMasks || part == "." ? part : "*";
    }
    excluded.insert(pattern /
                    ('*' + file_name.substr(Lowercase(file_name).rfind(word), word.size()) + '*'));
  }
  return ExcludeLine({excluded.begin(), excluded.end()}, root);
}

[[noreturn]] void ThrowAmbiguous(std::span<const ClassFile> files, bool by_directory,
                                 const OverlapSample& sample, const Description& description) {
  const std::vector<std::string> names(std::from_range, ListNames(files));
  YAML::Node classes;
  classes.push_back("background");
  for (const std::string& name : names) {
    if (!NamesBackground(name) && !NamesVoid(name)) classes.push_back(name);
  }
  std::vector<std::string> readings = {FormatClassesYaml(classes, description.labels)};
  if (sample.binary && (!by_directory || !sample.shares_images)) {
    readings.push_back(
        FormatClassesYaml(YAML::Load("[background, foreground]"), description.labels));
  }
  std::string reason = "each image has a mask in only one of them, so they may be batches";
  if (sample.shares_images) {
    reason = sample.coincides
                 ? fmt::format("they overlap with IoU {:.2f}, so they may be alternatives",
                               sample.max_iou)
                 : "their files hold several nonzero values, so those may be the classes";
    for (const std::string& name : names) {
      readings.push_back(FormatOneNameYaml(files, name, by_directory, description.root));
    }
  }
  throw AmbiguityError(
      description.root,
      fmt::format("has {} sets of masks ({}) that may be one for each class, but {}", names.size(),
                  Listed(names), reason),
      readings);
}

bool DeclaresName(const DeclaredLabels& declared, const std::string& name) {
  const auto is_name = [&](const std::string& other) { return NameKey(other) == NameKey(name); };
  return !name.empty() && !NamesBackground(name) &&
         std::ranges::any_of(declared.classes, [&](const DeclaredClass& entry) {
           return is_name(entry.name) || std::ranges::any_of(entry.values.names, is_name);
         });
}

// Declared classes decide by whether they include the names. Otherwise the masks' pixels do.
bool AreClasses(std::span<const ClassFile> files, bool by_directory,
                const Description& description) {
  const std::set<std::string> names = ListNames(files);
  if (!description.labels.classes.empty()) {
    return std::ranges::any_of(
        names, [&](const std::string& name) { return DeclaresName(description.labels, name); });
  }
  if (names.contains("")) return false;
  const OverlapSample sample(files);
  if (by_directory) {
    const bool separate = sample.shares_images && sample.max_iou < kMinAlternativeIou;
    const bool versions = !sample.binary || std::ranges::any_of(names, IsVersionName);
    if (!sample.same_sizes || (versions && !separate)) return false;
  }
  if (!sample.shares_images && !sample.binary) return false;
  if (sample.coincides || !sample.binary || (by_directory && !sample.shares_images)) {
    ThrowAmbiguous(files, by_directory, sample, description);
  }
  return true;
}

// One match for each directory of images and split.
std::vector<Match> GroupByImage(std::span<const ClassFile> files) {
  std::vector<Match> merged;
  std::map<std::pair<const Pile*, std::string>, std::size_t> match_indices;
  std::map<std::pair<std::size_t, std::string>, std::size_t> pair_indices;
  const Match* previous = nullptr;
  for (const auto& [match, image, mask, name] : files) {
    if (name.empty()) continue;
    const std::size_t index =
        match_indices.try_emplace({match->images, match->split()}, merged.size()).first->second;
    if (index == merged.size()) merged.push_back({match->images, match->masks});
    auto& [pairs, ambiguities] = merged[index].pairing;
    if (std::exchange(previous, match) != match)
      ambiguities.append_range(match->pairing.ambiguities);
    const auto [entry, is_new] = pair_indices.try_emplace({index, image->string()}, pairs.size());
    if (is_new) pairs.push_back({.image = *image, .mask = *mask});
    Pair& pair = pairs[entry->second];
    if (!is_new) pair.more_masks.push_back(*mask);
    pair.mask_classes.push_back({name});
  }
  return merged;
}

}  // namespace

std::vector<Match> MergeClassMasks(std::span<const Match> matches, const Description& description) {
  if (matches.empty()) return {};
  std::vector<ClassFile> files = NameByDirectories(matches);
  const bool by_directory = !files.empty();
  if (!by_directory) files = NameByStems(matches);
  if (files.empty() || !AreClasses(files, by_directory, description)) return {};
  return GroupByImage(files);
}

}  // namespace fcnseg
