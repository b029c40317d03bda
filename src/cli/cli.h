#pragma once

#include <functional>

#include "fcnseg/train.h"

namespace fcnseg::cli {

// The two programs share this command line, and differ only in how they come by LibTorch.
using TrainFunction = TrainResult (*)(const TrainOptions&, Observer&);

// Returns the exit status. `load_torch` is called, if at all, once the arguments have parsed and
// before anything is printed or written; it may replace the process instead of returning.
int Main(int argc, char** argv, const std::function<TrainFunction()>& load_torch);

}  // namespace fcnseg::cli
