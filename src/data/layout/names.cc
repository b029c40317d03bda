#include "data/layout/names.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "data/pair.h"
#include "image/image_files.h"

namespace fcnseg {
namespace {

using Alias = std::pair<std::string_view, std::string_view>;

// A longer word comes before any that it starts with.
constexpr auto kSplitWords = std::to_array<Alias>({{"training", kTrainSplit},
                                                   {"trainval", kTrainSplit},
                                                   {"train", kTrainSplit},
                                                   {"validation", kValSplit},
                                                   {"validate", kValSplit},
                                                   {"valid", kValSplit},
                                                   {"val", kValSplit},
                                                   {"testing", kTestSplit},
                                                   {"test", kTestSplit}});

// Each list starts and ends with a blank. Plurals in "s" are implied.
constexpr std::string_view kMaskWords =
    " mask msk masken label lbl labeled labelled ann anno annot annotation gt groundtruth truth "
    "seg "
    "segm segmap segmentation segmentationclass semantic target trimap manual matte ";
constexpr std::string_view kImageWords =
    " image img im jpegimage photo picture rgb raw input original frame volume sat scan ";
constexpr std::string_view kSecondaryWords =
    " color colour colored coloured colormap coarse depth ";
constexpr std::string_view kOtherWords =
    " instance inst segmentationobject panoptic visualization visualisation vis viz overlay "
    "preview "
    "superpixel prediction pred ";
// They say nothing alone, but are no part of what a folder shares with its partner.
constexpr std::string_view kFillerWords = " ground fine set ";

bool IsIn(std::string_view list, std::string_view word) {
  const auto has = [&](std::string_view whole) {
    for (auto at = list.find(whole); at != std::string_view::npos; at = list.find(whole, at + 1)) {
      if (list[at - 1] == ' ' && list[at + whole.size()] == ' ') return true;
    }
    return false;
  };
  return word.size() >= 2 &&
         (has(word) || (word.ends_with('s') && has(word.substr(0, word.size() - 1))));
}

struct Ending {
  std::string_view text;
  bool names_mask = true;
  Standing standing = Standing::kOrdinary;
};

// Endings of well-known data sets that do not fall into words.
constexpr auto kEndings = std::to_array<Ending>({{"_leftimg8bit", false},
                                                 {"_labelids"},
                                                 {"_labeltrainids", true, Standing::kPreferred},
                                                 {"_instanceids", true, Standing::kSecondary},
                                                 {"_instancetrainids", true, Standing::kSecondary},
                                                 {"_manual1", true, Standing::kReference},
                                                 {"_manual2"},
                                                 {"_1stho", true, Standing::kReference},
                                                 {"_2ndho"},
                                                 {"_l"}});

// Takes the split off a word such as "val" or "testannot".
std::string_view TakeSplit(std::string_view word, std::string& split) {
  for (const auto& [prefix, name] : kSplitWords) {
    if (!word.starts_with(prefix)) continue;
    const std::string_view rest = word.substr(prefix.size());
    if (rest.empty() || rest == "set" || IsIn(kMaskWords, rest) || IsIn(kImageWords, rest)) {
      // "train_val" is for training.
      if (split != kTrainSplit || name != kValSplit) split = name;
      return rest;
    }
  }
  return word;
}

Role RoleOf(std::string_view word) {
  if (IsIn(kOtherWords, word)) return Role::kOther;
  // CVAT joins "annot" to any name.
  if (IsIn(kMaskWords, word) || word.ends_with("annot")) return Role::kMasks;
  return IsIn(kImageWords, word) ? Role::kImages : Role::kUnnamed;
}

void ReadPart(const std::string& name, FolderMeaning& meaning) {
  const std::string lower = Lowercase(name);
  if (lower == "leftimg8bit") return ReadPart("images", meaning);
  if (lower == "imagestr" || lower == "labelstr") {
    return ReadPart(lower.substr(0, 6) + " train", meaning);
  }
  if (lower == "imagests" || lower == "labelsts") {
    return ReadPart(lower.substr(0, 6) + " test", meaning);
  }
  if (lower == "context") return ReadPart("context masks", meaning);
  if (lower.starts_with("segmentationobject")) return ReadPart("instances", meaning);

  Role role = Role::kUnnamed;
  std::string split;
  std::vector<std::string> role_words;
  for (const std::string& whole : Words(name)) {
    const std::string_view word = TakeSplit(whole, split);
    const bool secondary = IsIn(kSecondaryWords, word);
    if (secondary) meaning.standing = Standing::kSecondary;
    // "mask_images" holds masks, and "mask_overlays" neither.
    role = std::max(role, RoleOf(word));
    if (secondary || RoleOf(word) != Role::kUnnamed) {
      role_words.emplace_back(word);
    } else if (!word.empty() && !IsIn(kFillerWords, word)) {
      meaning.rest.emplace_back(word);
    }
  }
  if (lower == "1st_manual" || lower == "manual1" || lower == "context masks" ||
      lower == "masks_machine") {
    meaning.standing = Standing::kReference;
  }
  if (!split.empty()) meaning.split = split;
  // In masks/scan_7, the word for images is part of a case's name.
  const bool numbered = !meaning.rest.empty() && IsDigits(meaning.rest.back());
  if (role == Role::kImages && meaning.role == Role::kMasks && numbered) return;
  if (role != Role::kUnnamed) {
    meaning.role = role;
    meaning.role_words = std::move(role_words);
  }
}

}  // namespace

std::string CanonicalSplit(std::string_view name) {
  std::string lower = Lowercase(name);
  const auto* found = std::ranges::find(kSplitWords, lower, &Alias::first);
  return found == kSplitWords.end() || lower == "trainval" ? lower : std::string(found->second);
}

std::vector<std::string> Words(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::vector<std::string> words;
  for (const std::string_view piece : Split(name, "_-. ()")) {
    std::size_t start = 0;
    for (std::size_t i = 1; i < piece.size(); ++i) {
      // "PNGImages" is cut before its "I", but "GTs" is one word.
      const bool capitalised = i + 2 < piece.size() && is_lower(piece[i + 1]);
      const bool hump = is_upper(piece[i]) && (is_lower(piece[i - 1]) || capitalised);
      if (!hump && is_digit(piece[i]) == is_digit(piece[i - 1])) continue;
      words.push_back(Lowercase(piece.substr(start, i - start)));
      start = i;
    }
    words.push_back(Lowercase(piece.substr(start)));
  }
  return words;
}

bool IsDigits(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string WithoutLeadingZeros(std::string_view digits) {
  return std::string(digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1)));
}

FolderMeaning ReadFolderName(const std::filesystem::path& relative_path) {
  FolderMeaning meaning;
  for (const auto& part : relative_path) ReadPart(part.string(), meaning);
  return meaning;
}

std::string FileMeaning::Key() const {
  std::string key;
  for (const std::string& word : words) key += IsDigits(word) ? word + '/' : word;
  return key;
}

FileMeaning ReadFileName(const std::filesystem::path& file) {
  // As in "a.jpg.png".
  std::string stem = (HasImageExtension(file.stem()) ? file.stem() : file).stem().string();
  FileMeaning meaning;
  const std::string lower = Lowercase(stem);
  for (const Ending& ending : kEndings) {
    if (!lower.ends_with(ending.text)) continue;
    stem.resize(stem.size() - ending.text.size());
    meaning = {.tag = std::string(ending.text),
               .mask_words = ending.names_mask ? 1 : 0,
               .standing = ending.standing};
  }
  for (std::string& word : Words(stem)) {
    if (IsDigits(word)) {
      meaning.words.push_back(WithoutLeadingZeros(word));
      continue;
    }
    const Role role = RoleOf(word);
    const bool secondary = role == Role::kOther || IsIn(kSecondaryWords, word);
    if (role == Role::kUnnamed && !secondary && !IsIn(kFillerWords, word)) {
      meaning.words.push_back(std::move(word));
      continue;
    }
    meaning.tag += word;
    if (role == Role::kMasks) ++meaning.mask_words;
    if (secondary) meaning.standing = Standing::kSecondary;
  }
  return meaning;
}

}  // namespace fcnseg
