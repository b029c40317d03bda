#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "base/parallel_for.h"
#include "data/pair.h"

namespace fcnseg {

// Calls work(i, findings) for each i below `count`, in parallel. An Error that it throws is added
// to the errors. Findings come in order, whatever the number of threads.
template <typename Work>
void Inspect(Index count, ParallelFor& parallel, Findings& findings, const Work& work) {
  std::vector<Findings> found(count);
  parallel(count, [&](Index i, int /*worker*/) {
    try {
      work(i, found[i]);
    } catch (const Error& error) {
      found[i].errors.push_back(error.problem());
    }
  });
  for (Findings& part : found) findings.Add(std::move(part));
}

// The same, with the results of the calls that do not throw.
template <typename Make, typename T = std::invoke_result_t<Make, Index, Findings&>>
[[nodiscard]] std::vector<T> Gather(Index count, ParallelFor& parallel, Findings& findings,
                                    const Make& make) {
  std::vector<std::optional<T>> made(count);
  Inspect(count, parallel, findings,
          [&](Index i, Findings& found) { made[i].emplace(make(i, found)); });
  std::vector<T> results;
  results.reserve(count);
  for (std::optional<T>& result : made) {
    if (result) results.push_back(std::move(*result));
  }
  return results;
}

}  // namespace fcnseg
