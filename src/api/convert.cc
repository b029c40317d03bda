#include "fcnseg/convert.h"

#include "fcnseg/error.h"
#include "interop/import.h"
#include "interop/onnx_export.h"
#include "interop/published.h"
#include "modelfile/download_cache.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// Refuses before the slow part, and never lets a result replace what it is made from.
IfExists RequireWritable(const fs::path& out, const fs::path& source, bool overwrite) {
  if (fs::is_directory(out) || !out.has_filename()) {
    throw Error({out, "is a folder", "Give --out the name of a file."});
  }
  std::error_code absent;
  if (fs::equivalent(out, source, absent) || fs::equivalent(out, source / kModelFileName, absent)) {
    throw Error({out, "is the input", "Choose another --out."});
  }
  if (fs::exists(out) && !overwrite) {
    throw Error({out, "exists", "Choose another --out, or replace it with --overwrite."});
  }
  return overwrite ? IfExists::kReplace : IfExists::kFail;
}

void CreateFolderOf(const fs::path& file) {
  if (file.has_parent_path()) CreateFolder(file.parent_path());
}

}  // namespace

ImportReport Import(const ImportOptions& options, Observer& observer) {
  Validate(options.settings);
  const IfExists if_exists = RequireWritable(options.out, options.checkpoint, options.overwrite);
  const fs::path file = IsAddress(options.checkpoint)
                            ? FetchCached(options.checkpoint,
                                          "Check the address, the network and any proxy.", observer)
                            : fs::path(options.checkpoint);
  if (IsModelFile(file)) {
    throw Error(
        {file, "is an fcnseg model already", "Give it to predict, eval or export as it is."});
  }
  ImportReport report;
  const Model model = ImportModel(ReadCheckpoint(file), file, options.settings, report);
  CreateFolderOf(options.out);
  WriteModel(options.out, model, if_exists);
  return report;
}

void Export(const ExportOptions& options, Observer& observer) {
  const IfExists if_exists = RequireWritable(options.out, options.model, options.overwrite);
  Model model = OpenModel(options.model, observer);
  if (options.native_size) model.preprocessing.resolution = {};
  CreateFolderOf(options.out);
  WriteOnnx(options.out, model, if_exists);
}

}  // namespace fcnseg
