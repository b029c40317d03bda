#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "fcnseg/catalog.h"
#include "fcnseg/observer.h"
#include "modelfile/model_file.h"

// Trained models that others publish, and that are used by name.
namespace fcnseg {

[[nodiscard]] std::vector<CatalogEntry> DescribePublished();
[[nodiscard]] bool IsPublishedName(std::string_view name);

// A model file, a run folder or, where no such path exists, a published model. That is downloaded,
// verified and imported into the cache the first time. Throws Error.
[[nodiscard]] Model OpenModel(const std::filesystem::path& model, Observer& observer);

}  // namespace fcnseg
