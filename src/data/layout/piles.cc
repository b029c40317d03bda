#include "data/layout/piles.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "data/labels/mask_summary.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFoldersOpened = 200;

// Masks such as a_labelIds.png and a_color.png go to a pile for each tag.
void AddMasks(Pile pile, Piles& piles) {
  const bool mixed = std::ranges::any_of(pile.files, [&](const NamedFile& file) {
    return pile.files[pile.by_key.at(file.key)[0]].meaning.tag != file.meaning.tag;
  });
  if (!mixed) return piles.masks.push_back(std::move(pile));
  std::map<std::string, std::vector<NamedFile>> kinds;
  for (NamedFile& file : pile.files) kinds[file.meaning.tag].push_back(std::move(file));
  for (auto& [tag, files] : kinds) {
    FolderMeaning meaning = pile.meaning;
    if (meaning.standing == Standing::kOrdinary) meaning.standing = files[0].meaning.standing;
    piles.masks.emplace_back(pile.folder, meaning, std::move(files)).tag = "*" + tag;
  }
}

// Parts a folder that holds both a.jpg and a_mask.png, and says whether it is one.
bool AddMixed(const Pile& pile, Piles& piles) {
  const auto mask_words = [](const NamedFile& file) { return file.meaning.mask_words; };
  const int fewest = mask_words(*std::ranges::min_element(pile.files, {}, mask_words));
  const auto is_mask = [&](const NamedFile& file) {
    const std::vector<int>& namesakes = pile.by_key.at(file.key);
    if (namesakes.size() == 1) return mask_words(file) > fewest;
    return std::ranges::any_of(namesakes,
                               [&](int i) { return mask_words(pile.files[i]) < mask_words(file); });
  };
  if (std::ranges::none_of(pile.files, is_mask)) return false;
  std::vector<NamedFile> image_files;
  std::vector<NamedFile> mask_files;
  for (const NamedFile& file : pile.files) {
    (is_mask(file) ? mask_files : image_files).push_back(file);
  }
  Pile images(pile.folder, pile.meaning, std::move(image_files));
  Pile masks(pile.folder, pile.meaning, std::move(mask_files));
  // A few chance pairs, as of 1.jpg and face_mask_1.jpg, do not count.
  const std::size_t claims =
      std::max({PairByName(images, masks).claims(), PairByNumber(images, masks).claims(),
                PairByPrefix(images, masks).claims()});
  if (claims == 0 || 4 * claims < std::min(images.files.size(), masks.files.size())) return false;
  piles.images.push_back(std::move(images));
  AddMasks(std::move(masks), piles);
  return true;
}

Pile PileOf(const fs::path& folder, FolderMeaning meaning, const std::vector<fs::path>& files) {
  return {folder, std::move(meaning), std::vector<NamedFile>(files.begin(), files.end())};
}

// The deepest folder that holds all the images, whose name is the data set's and gives no role.
fs::path CommonFolder(const FileTree& tree) {
  fs::path common;
  for (const Folder& folder : tree.folders) {
    if (folder.images.empty()) continue;
    common = common.empty() ? folder.path : CommonAncestor(common, folder.path);
  }
  return common;
}

bool LooksLikeMask(const fs::path& file) {
  try {
    return !Summarise(ReadMask(file)).photographic;
  } catch (const Error&) {
    return false;  // If it is paired as an image, the fault shows when it is read.
  }
}

}  // namespace

Piles SortByNames(const FileTree& tree, bool own_name_only) {
  Piles piles;
  const fs::path common = CommonFolder(tree);
  // Above all the images, "val" is a split but "bridge_test" is only a name.
  const FolderMeaning above = ReadFolderName(common.filename());
  const std::string common_split = above.split.empty() || above.rest.empty()
                                       ? ReadFolderName(common.lexically_relative(tree.root)).split
                                       : "";
  for (const Folder& folder : tree.folders) {
    if (folder.images.empty()) continue;
    const fs::path below = folder.path.lexically_relative(common);
    FolderMeaning meaning = ReadFolderName(below);
    if (meaning.split.empty()) meaning.split = common_split;
    if (own_name_only) meaning.role = ReadFolderName(below.filename()).role;
    if (meaning.role == Role::kOther) continue;
    Pile pile = PileOf(folder.path, meaning, folder.images);
    // Among masks, a_mask.png beside a.png is another kind of mask unless a.png is a photo.
    const bool may_mix = meaning.role != Role::kMasks || own_name_only;
    if (may_mix && AddMixed(pile, piles)) continue;
    if (meaning.role == Role::kMasks) {
      AddMasks(std::move(pile), piles);
    } else {
      piles.images.push_back(std::move(pile));
    }
  }
  return piles;
}

Piles SortByContent(const FileTree& tree) {
  Piles piles;
  if (tree.folders.size() > kMostFoldersOpened) return piles;
  for (const Folder& folder : tree.folders) {
    const FolderMeaning meaning = ReadFolderName(folder.path.lexically_relative(tree.root));
    if (meaning.role == Role::kOther) continue;
    std::map<std::string, std::vector<fs::path>> by_extension;
    for (const fs::path& file : folder.images) {
      by_extension[Lowercase(file.extension().string())].push_back(file);
    }
    for (const auto& [extension, files] : by_extension) {
      Pile pile = PileOf(folder.path, meaning, files);
      if (LooksLikeMask(files[files.size() / 2])) {
        AddMasks(std::move(pile), piles);
      } else {
        piles.images.push_back(std::move(pile));
      }
    }
  }
  return piles;
}

Piles SortAsGiven(const FileTree& images, const FileTree& masks) {
  Piles piles;
  const auto pile_of = [](const FileTree& tree, const Folder& folder) {
    return PileOf(folder.path, ReadFolderName(folder.path.lexically_relative(tree.root)),
                  folder.images);
  };
  if (images.root == masks.root && images.Images() == masks.Images()) {
    for (const Folder& folder : images.folders) {
      if (!folder.images.empty()) AddMixed(pile_of(images, folder), piles);
    }
    return piles.masks.empty() ? SortByContent(images) : piles;
  }
  // One of the two may lie inside the other.
  const auto belongs = [](const Folder& folder, const FileTree& own, const FileTree& other) {
    const bool inner = other.root != own.root && IsWithin(other.root, own.root);
    return !folder.images.empty() && !(inner && IsWithin(folder.path, other.root));
  };
  for (const Folder& folder : images.folders) {
    if (belongs(folder, images, masks)) piles.images.push_back(pile_of(images, folder));
  }
  for (const Folder& folder : masks.folders) {
    if (belongs(folder, masks, images)) AddMasks(pile_of(masks, folder), piles);
  }
  return piles;
}

}  // namespace fcnseg
