#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <string>
#include <vector>

#include "data/dataset_yaml.h"
#include "data/layout/pairing.h"

namespace fcnseg {

// What relates a mask to its image.
enum class MatchKind : std::uint8_t {
  kStem,            // Its stem or number.
  kStemPrefix,      // The start of its stem, as in a_leaf.png.
  kImageDirectory,  // A directory of the image's own, as in a/masks/leaf.png.
};

// A pile of images, a pile of masks, and how their files pair up.
struct Match {
  const Pile* images = nullptr;
  const Pile* masks = nullptr;
  FilePairing pairing;
  MatchKind kind = MatchKind::kStem;

  // Empty if the folders name none.
  [[nodiscard]] const std::string& split() const {
    return (images->meaning.split.empty() ? masks : images)->meaning.split;
  }
};

// Where matches claim the same files, keeps the one with the better claim. Where neither has it,
// throws an Error with the dataset.yaml for each.
[[nodiscard]] std::vector<Match> SettleRivalries(std::vector<Match> matches,
                                                 const std::filesystem::path& root);

// The Error for a data set with several readings, each given as the lines of a dataset.yaml.
[[nodiscard]] Error AmbiguityError(const std::filesystem::path& root, std::string cause,
                                   const std::vector<std::string>& readings);

// The lines of a dataset.yaml with these `classes`, and with the layout that `declared` came with.
[[nodiscard]] std::string FormatClassesYaml(const YAML::Node& classes,
                                            const DeclaredLabels& declared);

// "exclude: [...]", for paths or patterns under `root`.
[[nodiscard]] std::string ExcludeLine(const std::vector<std::filesystem::path>& paths,
                                      const std::filesystem::path& root);

}  // namespace fcnseg
