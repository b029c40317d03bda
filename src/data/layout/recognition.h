#pragma once

#include <optional>
#include <span>

#include "data/pair.h"
#include "schema/known_datasets.h"

namespace fcnseg {

// The public data set that the names of these files come from. Its masks must still bear it out.
[[nodiscard]] std::optional<KnownDataset> Recognise(std::span<const Pair> pairs);

}  // namespace fcnseg
