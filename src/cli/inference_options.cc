#include "cli/inference_options.h"

namespace fcnseg::cli {

void DefineInference(Command& command, Inference& inference) {
  command.Optional("--size", "WxH", inference.size,
                   "Run the network at exactly this size, not at the model's working resolution");
  command.Flag("--flip", inference.flip, "Average with the mirrored image's prediction");
  command.Flag("--flip-vertical", inference.flip_vertical,
               "Likewise upside down, for maps and slides");
  command.Optional("--scales", "LIST", inference.scales, "Average over scales, as in 0.75,1,1.25");
  command.Flag("--refine", inference.refine, "Draw the borders of classes to the image's edges");
  command.Optional("--window", "WxH", inference.window, "Slide a window, as papers do");
  command.Optional("--stride", "WxH", inference.stride, "Default: two thirds of the window");
  command.Custom(
      "--protocol", "NAME",
      "Resize, average and score as torchvision, mmsegmentation or paddleseg-2.4 does",
      [&inference](const std::string& name) { inference.protocol = ParseProtocol(name); });
  command.Optional("--memory", "MB", inference.memory_mb,
                   "Tile an image that would need more. 0 never tiles. Default: 4000");
}

}  // namespace fcnseg::cli
