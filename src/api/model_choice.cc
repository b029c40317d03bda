#include "api/model_choice.h"

#include <fmt/format.h>

#include "fcnseg/error.h"
#include "interop/published.h"
#include "models/catalog.h"

namespace fcnseg {

Model Resolve(const ModelChoice& choice, Observer& observer) {
  const std::filesystem::path path = choice.model;
  const bool is_stored = std::filesystem::exists(path) || path.has_parent_path() ||
                         path.has_extension() || IsPublishedName(choice.model);
  if (std::filesystem::exists(path / kModelFileName) ||
      (is_stored && !IsArchitectureName(choice.model))) {
    if (choice.classes || choice.output_stride) {
      throw OptionError({path, "has its own classes and output stride",
                         "Give --classes and --output-stride only with a model's name."});
    }
    return OpenModel(path, observer);
  }
  constexpr int kDefaultClasses = 21;
  const int classes = choice.classes.value_or(kDefaultClasses);
  if (classes < 1 || classes > kMaxClasses) {
    throw OptionError({.cause = fmt::format("there cannot be {} classes", classes),
                       .remedy = fmt::format("Give 1 to {}.", kMaxClasses)});
  }
  const Architecture architecture = FindArchitecture(choice.model, choice.output_stride);
  return {.architecture = architecture.name,
          .graph = BuildGraph(architecture, classes),
          .labels = NumberedClasses(classes)};
}

}  // namespace fcnseg
