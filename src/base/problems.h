#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "fcnseg/error.h"

namespace fcnseg {

// Runs `work`. An Error that names no file is thrown again with this one.
template <typename Work>
decltype(auto) Blaming(const std::filesystem::path& file, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (!error.problem().file.empty()) throw;
    throw Error({file, error.problem().cause, error.problem().remedy});
  }
}

// For people to read: of the problems that share a remedy, the first `most`. The last of those
// counts the others, and it alone keeps the remedy.
[[nodiscard]] std::vector<Problem> Abridged(std::span<const Problem> problems, std::size_t most);

}  // namespace fcnseg
