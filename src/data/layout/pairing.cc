#include "data/layout/pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"

namespace fcnseg {
namespace {

using Files = std::vector<const NamedFile*>;

Files WithKey(const Pile& pile, const std::string& key) {
  Files files;
  if (const auto found = pile.by_key.find(key); found != pile.by_key.end()) {
    for (const int place : found->second) files.push_back(&pile.files[place]);
  }
  return files;
}

// Takes out the files that `name` pairs. Those that it makes rivals of are faults.
template <typename Name>
void PairBy(const Name& name, Files& images, Files& masks, FilePairing& pairing) {
  std::map<std::string, std::pair<Files, Files>> groups;
  for (const NamedFile* image : images) groups[name(*image)].first.push_back(image);
  for (const NamedFile* mask : masks) groups[name(*mask)].second.push_back(mask);
  images.clear();
  masks.clear();
  for (const auto& [unused, group] : groups) {
    const auto& [its_images, its_masks] = group;
    if (its_images.empty() || its_masks.empty()) {
      std::ranges::copy(its_images, std::back_inserter(images));
      std::ranges::copy(its_masks, std::back_inserter(masks));
    } else if (its_images.size() == 1 && its_masks.size() == 1) {
      pairing.pairs.push_back({.image = its_images[0]->path, .mask = its_masks[0]->path});
    } else {
      const Files& rivals = its_images.size() > 1 ? its_images : its_masks;
      pairing.ambiguities.push_back(
          {rivals[0]->path,
           fmt::format("shares its stem with {}, so images and masks cannot be paired",
                       rivals[1]->path.filename().string()),
           "Rename or remove one of them, or list it under 'exclude' in dataset.yaml."});
    }
  }
}

// Beside a.png, a_depth.png is no rival.
void DropSecondary(Files& files) {
  const auto secondary = [](auto* f) { return f->meaning.standing == Standing::kSecondary; };
  if (!std::ranges::all_of(files, secondary)) std::erase_if(files, secondary);
}

// Each file by its words less those, other than numbers, that all the files start or end with.
std::map<std::vector<std::string>, const NamedFile*> ByOwnWords(const Pile& pile) {
  const std::vector<std::string>& first = pile.files[0].meaning.words;
  auto leading = std::ranges::find_if(first, IsDigits) - first.begin();
  const auto backwards = std::views::reverse(first);
  // nnU-Net ends each image's name with the number of its channel, _0000.
  const auto is_own_number = [](const std::string& word) { return IsDigits(word) && word != "0"; };
  auto trailing = std::ranges::find_if(backwards, is_own_number) - backwards.begin();
  for (const NamedFile& file : pile.files) {
    const std::vector<std::string>& words = file.meaning.words;
    leading = std::min(leading, std::ranges::mismatch(first, words).in1 - first.begin());
    const auto back = std::ranges::mismatch(backwards, std::views::reverse(words));
    trailing = std::min(trailing, back.in1 - backwards.begin());
  }
  std::map<std::vector<std::string>, const NamedFile*> files;
  for (const NamedFile& file : pile.files) {
    const std::vector<std::string>& words = file.meaning.words;
    if (leading + trailing >= std::ssize(words)) return {};
    if (!files.try_emplace({words.begin() + leading, words.end() - trailing}, &file).second) {
      return {};
    }
  }
  return files;
}

}  // namespace

NamedFile::NamedFile(std::filesystem::path file)
    : path(std::move(file)),
      stem(path.stem().string()),
      meaning(ReadFileName(path)),
      key(meaning.Key()) {}

Pile::Pile(std::filesystem::path where, FolderMeaning says, std::vector<NamedFile> members)
    : folder(std::move(where)), meaning(std::move(says)), files(std::move(members)) {
  for (int i = 0; i < std::ssize(files); ++i) by_key[files[i].key].push_back(i);
}

FilePairing PairByName(const Pile& images, const Pile& masks) {
  FilePairing pairing;
  const Pile& smaller = images.files.size() < masks.files.size() ? images : masks;
  for (const NamedFile& file : smaller.files) {
    if (&smaller.files[smaller.by_key.at(file.key)[0]] != &file) continue;
    Files its_images = WithKey(images, file.key);
    Files its_masks = WithKey(masks, file.key);
    PairBy([](const NamedFile& f) { return f.stem; }, its_images, its_masks, pairing);
    PairBy([](const NamedFile& f) { return Lowercase(f.stem); }, its_images, its_masks, pairing);
    DropSecondary(its_images);
    PairBy([](const NamedFile& f) { return f.key; }, its_images, its_masks, pairing);
  }
  return pairing;
}

FilePairing PairByNumber(const Pile& images, const Pile& masks) {
  FilePairing pairing;
  const auto partners = ByOwnWords(images);
  for (const auto& [words, mask] : ByOwnWords(masks)) {
    const auto found = partners.find(words);
    if (found == partners.end()) return {};
    pairing.pairs.push_back({.image = found->second->path, .mask = mask->path});
  }
  return pairing;
}

FilePairing PairByPrefix(const Pile& images, const Pile& masks) {
  FilePairing pairing;
  std::map<const NamedFile*, std::size_t> pair_indices;
  for (const NamedFile& mask : masks.files) {
    for (const std::string& key : ListPrefixKeys(mask.meaning)) {
      Files candidates = WithKey(images, key);
      DropSecondary(candidates);
      if (candidates.empty()) continue;
      if (candidates.size() > 1) break;
      const auto [entry, is_new] = pair_indices.try_emplace(candidates[0], pairing.pairs.size());
      if (is_new) pairing.pairs.push_back({.image = candidates[0]->path, .mask = mask.path});
      if (!is_new) pairing.pairs[entry->second].more_masks.push_back(mask.path);
      break;
    }
  }
  return pairing;
}

std::vector<std::string> ListPrefixKeys(FileMeaning meaning) {
  std::vector<std::string> keys;
  while (meaning.words.size() > 1) {
    meaning.words.pop_back();
    keys.push_back(meaning.Key());
  }
  return keys;
}

}  // namespace fcnseg
