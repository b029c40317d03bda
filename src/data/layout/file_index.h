#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/numeric.h"

namespace fcnseg {

// Finds the images that lists and annotation files name. Such names may come from another machine,
// lack their extension or their leading zeros, or differ in letter case.
class FileIndex {
 public:
  // `files` must outlive the index.
  explicit FileIndex(std::span<const std::filesystem::path> files);

  // The place of the one file whose path ends in `written`, or that an end of `written` reaches
  // from the folder `near`. Of several, the nearest to that folder wins, and then one in a folder
  // of `split`.
  [[nodiscard]] std::optional<Index> Find(const std::string& written,
                                          const std::filesystem::path& near,
                                          std::string_view split = {}) const;

  // The same, but at need by the file's name alone.
  [[nodiscard]] std::optional<Index> FindAnywhere(const std::string& written,
                                                  const std::filesystem::path& near,
                                                  std::string_view split = {}) const;

 private:
  [[nodiscard]] std::optional<Index> Best(const std::filesystem::path& ending,
                                          const std::filesystem::path& near,
                                          std::string_view split) const;

  std::span<const std::filesystem::path> files_;
  std::unordered_map<std::string, std::vector<Index>> by_ending_;
};

}  // namespace fcnseg
