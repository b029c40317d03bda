#pragma once

#include <memory>

#include "torch/distributed/ranks.h"

// Starts MPI, once in a process, for sums in the host's memory. This is all that libfcnseg_mpi.so
// exports; fcnseg-torch loads it only under mpirun.
extern "C" [[gnu::visibility("default")]] void FcnsegJoinMpi(std::unique_ptr<fcnseg::Ranks>& ranks);
