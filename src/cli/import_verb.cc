#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "fcnseg/convert.h"

namespace fcnseg::cli {

Action DefineImport(Command& command) {
  const auto options = std::make_shared<ImportOptions>();
  ImportSettings& s = options->settings;
  command.Required("CHECKPOINT", "", options->checkpoint,
                   "A .pth, .safetensors, .pdparams or .caffemodel file, or its address");
  command.Required("--out", "FILE", options->out, "The model file to write");
  command.Optional("--model", "NAME", s.model, "Default: the one that the tensors fit");
  command.Optional("--output-stride", "N", s.output_stride, "8, 16 or 32");
  command.Optional("--classes", "LIST", s.classes,
                   "Names with commas between, or voc, ade20k, cityscapes, context or numbered");
  command.Optional("--normalisation", "NAME", s.normalisation, "imagenet, caffe or paddleseg");
  command.Optional("--scale", "X", s.scale, "Resize images by this factor");
  command.Optional("--long-side", "N", s.long_side, "Resize images to this longer side");
  command.Optional("--short-side", "N", s.short_side, "Resize images to this shorter side");
  command.Flag("--overwrite", options->overwrite, "Replace an earlier file");
  command.Footer("What weights cannot tell gets its origin's usual value, and is printed.");

  return [options](const Context& context) {
    const ImportReport report = Import(*options, context.observer);
    if (!report.left_out.empty()) context.observer.Note("Left out: " + Listed(report.left_out));
    if (context.json) {
      Json assumed = Json::array();
      for (const auto& [what, option] : report.assumptions) {
        assumed.push_back({{"what", what}, {"option", option}});
      }
      PrintJson({{"file", options->out.string()},
                 {"model", report.model},
                 {"origin", report.origin},
                 {"tensors", report.tensors},
                 {"classes", report.classes},
                 {"assumed", assumed}});
      return kSuccess;
    }
    PrintLine(fmt::format("Imported {} of {}, as in {}, to {}\n{}: {}",
                          Counted(report.tensors, "tensor"), report.model, report.origin,
                          options->out.string(), Counted(std::ssize(report.classes), "class"),
                          Listed(report.classes, 8)));
    for (const auto& [what, option] : report.assumptions) {
      PrintLine(
          fmt::format("Assumed {}{}.", what, option.empty() ? "" : "; otherwise give " + option));
    }
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
