#include "torch/train/config.h"

#include <fmt/format.h>

#include "base/text.h"
#include "schema/paddle_config.h"
#include "schema/paddle_settings.h"
#include "schema/settings_file.h"

namespace fcnseg {

Request ApplyConfig(const TrainOptions& options, int ranks, Observer& observer) {
  Request request{options.data, options.settings, options.threads};
  if (!options.config) return request;
  if (!IsPaddleConfig(*options.config)) {
    request.settings = Merge(options.settings, ReadSettings(*options.config));
    return request;
  }
  auto [settings, warnings] = ReadPaddleSettings(*options.config);
  for (const std::string& warning : warnings) observer.Warn(warning);
  const int each = settings.batch.value_or(1);
  settings.batch = each * ranks;
  request.settings = Merge(options.settings, settings);
  if (!options.settings.batch) {
    observer.Note(fmt::format("PaddleSeg's batch_size is {} on each of {}: a global batch of {}.",
                              each, Counted(ranks, "device"), each * ranks));
  }
  if (request.data.empty() && !options.resume) request.data = *options.config;
  return request;
}

}  // namespace fcnseg
