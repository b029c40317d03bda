#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/output.h"
#include "fcnseg/convert.h"

namespace fcnseg::cli {

Action DefineExport(Command& command) {
  const auto options = std::make_shared<ExportOptions>();
  command.Required("MODEL", "", options->model, kModelHelp);
  command.Required("--out", "FILE", options->out, "The ONNX file to write");
  command.Flag("--native-size", options->native_size,
               "Run the network at the input's size, not at the model's working resolution");
  command.Flag("--overwrite", options->overwrite, "Replace an earlier file");
  command.Footer(
      "The input `image` is float32 NCHW, RGB from 0 to 255, of any size. The output `logits` has "
      "that size.");

  return [options](const Context& context) {
    Export(*options, context.observer);
    if (context.json) {
      PrintJson({{"file", options->out.string()}, {"input", "image"}, {"output", "logits"}});
    } else {
      PrintLine("Wrote " + options->out.string());
    }
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
