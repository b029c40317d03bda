#pragma once

#include <memory>
#include <utility>

#include "api/executors.h"
#include "base/thread_pool.h"
#include "modelfile/model_file.h"
#include "predict/predictor.h"

namespace fcnseg {

// A model, ready to predict.
struct Engine {
  Engine(Model loaded, const Compute& compute, Inference inference, bool stitch = false)
      : model(std::move(loaded)),
        pool(compute.threads),
        executor(MakeExecutor(model, compute, pool, stitch)),
        predictor(*executor, pool, model.preprocessing, model.labels.size(), std::move(inference),
                  FootprintOf(model.graph)) {}

  Model model;
  ThreadPool pool;
  std::unique_ptr<Executor> executor;
  Predictor predictor;
};

}  // namespace fcnseg
