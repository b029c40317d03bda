#pragma once

#include <filesystem>

namespace fcnseg::cli {

[[nodiscard]] std::filesystem::path OwnProgram();

// How many processes mpirun or srun started together with this one, itself included.
[[nodiscard]] int GetLaunchedRankCount();
[[nodiscard]] bool IsOneOfSeveralRanks();

// Runs this very command as several ranks on this host, and returns their exit status. A stop
// signal reaches them as SIGUSR1, after which mpirun leaves them time to save. Throws Error.
[[nodiscard]] int RunAsRanks(int ranks);

}  // namespace fcnseg::cli
