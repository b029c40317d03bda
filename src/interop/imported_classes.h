#pragma once

#include <optional>
#include <string>

#include "interop/checkpoint.h"
#include "interop/origins.h"
#include "schema/label_table.h"

// The three ways in which an imported model's classes get names.
namespace fcnseg {

// From ImportSettings::classes. Throws OptionError unless it names `count` classes.
[[nodiscard]] LabelTable GivenClasses(const std::string& text, int count);

[[nodiscard]] LabelTable StoredClasses(const Checkpoint& checkpoint);

// The name, for GivenClasses, of the origin's data set that has `count` classes.
[[nodiscard]] std::optional<std::string> UsualClasses(const Origin& origin, int count);

}  // namespace fcnseg
