// fcnseg with LibTorch linked in. main.cc says why there are two programs.

#include <dlfcn.h>
#include <fmt/format.h>
#include <malloc.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "api/executors.h"
#include "cli/cli.h"
#include "cli/launch.h"
#include "fcnseg/error.h"
#include "torch/distributed/mpi_ranks.h"
#include "torch/executor/torch_executor.h"
#include "torch/train/train_on_ranks.h"

namespace fcnseg {
namespace {

// Each process would train for itself, into the same directory.
[[noreturn]] void ThrowUnconnectedRanks() {
  throw Error({.cause = fmt::format("this process is one of {} that were launched together, but "
                                    "MPI cannot connect it to the others",
                                    cli::GetLaunchedRankCount()),
               .remedy = "Launch with `srun --mpi=pmix` or Open MPI's mpirun, or with one task. "
                         "For independent runs, each with its own --out, set "
                         "FCNSEG_SINGLE_PROCESS=1."});
}

// MPI is loaded only here, so a process alone neither needs it nor waits for it.
std::unique_ptr<Ranks> JoinMpi() {
  // Without a process manager's interface, MPI_Init aborts or makes a world of one process.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) {
    ThrowUnconnectedRanks();
  }
  const auto file = cli::OwnProgram().parent_path().parent_path() / "lib" / "libfcnseg_mpi.so";
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    throw Error({.cause = std::string("this build cannot use several ranks (") + dlerror() + ")",
                 .remedy = "Build it where Open MPI is installed: see docs/gpu.md."});
  }
  std::unique_ptr<Ranks> ranks;
  reinterpret_cast<decltype(&FcnsegJoinMpi)>(dlsym(library, "FcnsegJoinMpi"))(ranks);
  if (ranks->size() < cli::GetLaunchedRankCount()) ThrowUnconnectedRanks();
  return ranks;
}

TrainResult TrainAsLaunched(const TrainOptions& options, Observer& observer) {
  if (!cli::IsOneOfSeveralRanks()) return Train(options, observer);
  std::unique_ptr<Ranks> ranks = JoinMpi();
  // The leader alone reports how it ended, unless another rank fails.
  const auto leave = [&] {
    const bool leads = ranks->leads();
    ranks.reset();
    if (!leads) std::exit(EXIT_SUCCESS);
  };
  try {
    TrainResult result = TrainOnRanks(options, *ranks, observer);
    leave();
    return result;
  } catch (const Cancelled&) {
    leave();
    throw;
  } catch (...) {
    // With --json, each rank would print an object.
    if (!ranks->leads()) std::ignore = std::freopen("/dev/null", "w", stdout);
    throw;
  }
}

std::unique_ptr<Executor> MakeGpuExecutor(const Model& model, Precision precision) {
  const auto gpu = OpenDevice(Device::kCuda);
  return MakeTorchExecutor(model.graph, model.weights, gpu->ArithmeticFor(precision), gpu);
}

}  // namespace
}  // namespace fcnseg

int main(int argc, char** argv) {
  // Every step frees and allocates the same large tensors. Handing them back to the kernel each
  // time would have it fault and zero them all again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  fcnseg::UseGpuExecutors(fcnseg::MakeGpuExecutor);
  return fcnseg::cli::Main(argc, argv, [] { return &fcnseg::TrainAsLaunched; });
}
