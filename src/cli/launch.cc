#include "cli/launch.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "base/text.h"
#include "cli/signals.h"
#include "fcnseg/error.h"

namespace fcnseg::cli {
namespace {

constexpr int kNotFound = 127;

std::optional<std::int64_t> GetIntegerVariable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? ParseNumber<std::int64_t>(value) : std::nullopt;
}

// SLURM_NTASKS and SLURM_PROCID are set for an sbatch script too, which is one process.
std::int64_t GetSlurmTaskCount() {
  constexpr std::int64_t kFirstSpecialStepId = 0xFFFFFFF0;  // Batch, extern and interactive steps.
  const std::int64_t step_id = GetIntegerVariable("SLURM_STEP_ID").value_or(-1);
  const std::int64_t task_index = GetIntegerVariable("SLURM_PROCID").value_or(0);
  // Of the shells that `srun --pty` starts, only the first reads commands.
  const bool is_interactive = GetIntegerVariable("SLURM_PTY_PORT") && task_index == 0 &&
                              GetIntegerVariable("SLURM_TASK_PID") != getpid();
  if (is_interactive || step_id >= kFirstSpecialStepId) return 1;
  if (const auto count = GetIntegerVariable("SLURM_STEP_NUM_TASKS")) return *count;
  if (step_id < 0 && task_index == 0) return 1;
  return std::max(GetIntegerVariable("SLURM_NTASKS").value_or(1), task_index + 1);
}

std::vector<std::string> MpirunCommand(int ranks) {
  // It must be of the MPI that the ranks load.
  const bool own = std::filesystem::exists(FCNSEG_MPIRUN);
  std::vector<std::string> words = {own ? FCNSEG_MPIRUN : "mpirun",
                                    "-n",
                                    std::to_string(ranks),
                                    "--bind-to",
                                    "none",
                                    "--oversubscribe",
                                    "--allow-run-as-root",
                                    "--mca",
                                    "btl",
                                    "^tcp",
                                    "--stdin",
                                    "none",
                                    OwnProgram()};
  std::ifstream arguments("/proc/self/cmdline");
  std::string word;
  std::getline(arguments, word, '\0');
  while (std::getline(arguments, word, '\0')) words.push_back(word);
  return words;
}

}  // namespace

std::filesystem::path OwnProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

int GetLaunchedRankCount() {
  // Open MPI's mpirun sets the first, also inside a Slurm job.
  if (const auto count = GetIntegerVariable("OMPI_COMM_WORLD_SIZE"))
    return static_cast<int>(*count);
  if (GetIntegerVariable("FCNSEG_SINGLE_PROCESS") == 1) return 1;
  // MPICH's mpirun and `srun --mpi=pmi2` set the second.
  return static_cast<int>(GetIntegerVariable("PMI_SIZE").value_or(GetSlurmTaskCount()));
}

bool IsOneOfSeveralRanks() { return GetLaunchedRankCount() > 1; }

int RunAsRanks(int ranks) {
  std::vector<std::string> words = MpirunCommand(ranks);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  const pid_t mpirun = fork();
  if (mpirun == 0) {
    setpgid(0, 0);  // Out of reach of the terminal's Ctrl-C.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    execvp(argv[0], argv.data());
    _exit(kNotFound);
  }
  int status = 0;
  for (bool told = false; mpirun > 0 && waitpid(mpirun, &status, WNOHANG) == 0;) {
    if (StopSignal() != 0 && !told) told = kill(mpirun, SIGUSR1) == 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (mpirun < 0 || (WIFEXITED(status) && WEXITSTATUS(status) == kNotFound)) {
    throw Error({words[0], "cannot be run", "Several ranks need Open MPI: see docs/gpu.md."});
  }
  if (status != 0 && StopSignal() != 0) return 128 + StopSignal();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace fcnseg::cli
