#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/output.h"
#include "fcnseg/error.h"
#include "schema/setting_table.h"
#include "schema/settings_file.h"

namespace fcnseg::cli {
namespace {

struct TrainArguments : TrainOptions {
  std::optional<std::filesystem::path> resumed;
  std::optional<int> gpus;
};

TrainOptions OptionsFrom(const TrainArguments& arguments, const Context& context) {
  TrainOptions options = static_cast<const TrainOptions&>(arguments);
  if (const auto& run = arguments.resumed) {
    if (!options.out.empty() && options.out / "" != *run / "") {
      throw OptionError(
          {.cause = "a resumed run stays in its folder", .remedy = "Leave --out out."});
    }
    options.out = *run;
    options.resume = true;
  } else if ((options.data.empty() && !options.config) || options.out.empty()) {
    throw OptionError(
        {.cause =
             options.data.empty() && !options.config ? "DATA is required" : "--out is required",
         .remedy = "Give `fcnseg train DATA --out RUN`, or `fcnseg train --resume RUN`."});
  }
  if (const int gpus = arguments.gpus.value_or(1); gpus < 1 || gpus > 64) {
    throw OptionError({.cause = fmt::format("--gpus cannot be {}", gpus),
                       .remedy = "Give 1 to 64; for several hosts, use mpirun."});
  }
  options.threads = context.compute.threads;
  options.device =
      arguments.gpus ? context.given_device.value_or(Device::kCuda) : context.given_device;
  options.settings.precision = context.given_precision;
  return options;
}

void DefineSettings(Command& command, TrainSettings& settings) {
  ForEachSetting([&](const Setting& setting, auto... /*members*/) {
    // Every verb has --precision already. The settings after it are for experts.
    if (setting.key == "precision") return command.Group("RECIPE");
    std::string name = fmt::format("--{}", setting.key);
    std::ranges::replace(name, '_', '-');
    const auto assign = [&settings, key = setting.key](const std::string& text) {
      Assign(settings, key, text);
    };
    const std::string help(setting.help);
    if (!setting.form.empty()) return command.Custom(name, std::string(setting.form), help, assign);
    command.Switch(name, help, [assign](bool on) { assign(fmt::to_string(on)); });
  });
  command.Group("OPTIONS");
}

}  // namespace

Action DefineTrain(Command& command) {
  const auto options = std::make_shared<TrainArguments>();
  command.Optional("DATA", "", options->data, kDataHelp);
  command.Optional("--out", "RUN", options->out, "A new folder for the model and its record");
  command.Optional("--resume", "RUN", options->resumed,
                   "Carry on a run that was stopped. Give DATA only if it has moved");
  command.Optional("--config", "FILE", options->config,
                   "Settings from a YAML file, ours or PaddleSeg's, or from a built-in recipe. "
                   "Options override it");
  command.Custom(
      "--checkpoint-every", "TIME", "Default: 10s at first, growing to 5m",
      [options](const std::string& text) { options->checkpoint_seconds = ParseDuration(text); });
  command.Optional("--gpus", "N", options->gpus, "Train on this many GPUs, as `mpirun -n N` does");
  DefineSettings(command, options->settings);
  command.Footer(fmt::format("`fcnseg info` lists the models. The built-in recipes are {}.",
                             fmt::join(BuiltInRecipes(), ", ")));

  return [options](const Context& context) {
    const TrainOptions chosen = OptionsFrom(*options, context);
    if (options->gpus > 1 && !IsOneOfSeveralRanks()) return RunAsRanks(*options->gpus);
    const TrainResult result = context.train(chosen, context.observer);
    if (context.json) {
      PrintJson({{"model", result.model.string()},
                 {"iterations", result.iterations},
                 {"median_step_ms", result.median_step_ms},
                 {"best_miou", result.best_miou ? Json(*result.best_miou) : Json()}});
    } else {
      PrintLine(fmt::format("Trained for {} of {:.0f} ms. Best validation mIoU: {}\nModel: {}",
                            Counted(result.iterations, "step"), result.median_step_ms,
                            ScoreText(result.best_miou), result.model.string()));
    }
    return kSuccess;
  };
}

}  // namespace fcnseg::cli
