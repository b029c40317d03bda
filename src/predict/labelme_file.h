#pragma once

#include <filesystem>
#include <string>

#include "predict/object_files.h"
#include "schema/label_table.h"

namespace fcnseg {

// A LabelMe file for `objects`. Its top-level key "fcnseg", which LabelMe preserves, lists the
// classes of `table` and names the one that lies under the shapes.
[[nodiscard]] std::string FormatLabelMeDraft(const ObjectList& objects, const LabelTable& table,
                                             const std::filesystem::path& image, double tolerance);

// Throws Error if `file` exists and is not byte for byte a result of FormatLabelMeDraft.
void RejectEditedDraft(const std::filesystem::path& file);

}  // namespace fcnseg
