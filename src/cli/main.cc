// The program that users run. LibTorch is slow to load, so this one does without,
// and hands training and all work on a GPU to fcnseg-torch.

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "cli/cli.h"
#include "cli/launch.h"
#include "fcnseg/error.h"

int main(int argc, char** argv) {
  return fcnseg::cli::Main(argc, argv, [argv]() -> fcnseg::cli::TrainFunction {
    const auto program = fcnseg::cli::OwnProgram().replace_filename("fcnseg-torch");
    execv(program.c_str(), argv);
    if (errno == ENOENT) execvp("fcnseg-torch", argv);
    throw fcnseg::Error({program, "cannot be run (" + std::generic_category().message(errno) + ")",
                         "Training and GPUs need it beside fcnseg or on PATH. Install the conda "
                         "package, or build from source."});
  });
}
