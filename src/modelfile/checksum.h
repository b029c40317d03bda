#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fcnseg {

// The leading hex digits of a file's SHA-256 or SHA-1 digest.
struct ExpectedChecksum {
  std::string algorithm;
  std::string digits;

  // The error cause if `file` has another digest.
  [[nodiscard]] std::optional<std::string> FindMismatch(const std::filesystem::path& file) const;
};

// Reads the "#sha256=" or "#sha1=" suffix of `source`, if it has a '#'. Throws OptionError unless
// eight or more digits follow.
[[nodiscard]] std::optional<ExpectedChecksum> ParseChecksumSuffix(const std::string& source);

}  // namespace fcnseg
