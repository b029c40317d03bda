#include "fcnseg/predict.h"

#include "api/engine.h"
#include "base/fork_guard.h"
#include "base/text.h"
#include "interop/published.h"
#include "predict/file_prediction.h"

namespace fcnseg {

MaskValues ParseMaskValues(std::string_view name) {
  const std::string kind = Lowercase(name);
  if (kind == "numbers") return MaskValues::kNumbers;
  if (kind == "data") return MaskValues::kData;
  if (kind == "colours" || kind == "colors") return MaskValues::kColours;
  throw OptionError({.cause = "masks cannot hold '" + kind + "'",
                     .remedy = "Choose from: numbers, data, colours."});
}

PredictReport PredictFiles(const PredictOptions& options, Observer& observer) {
  ForkGuardedObserver guarded(&observer);
  Engine engine(OpenModel(options.model, guarded), options.compute, options.inference,
                options.stitch);
  return PredictToFiles(engine.predictor, engine.model.labels, engine.model.training, options,
                        guarded);
}

}  // namespace fcnseg
