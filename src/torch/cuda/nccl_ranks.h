#pragma once

#include <c10/core/Device.h>

#include <memory>

#include "torch/distributed/ranks.h"

namespace fcnseg {

// The same ranks, for sums in the memory of `gpu`, which must be the current one. A sum follows the
// work on the current stream, and waiting for it holds up that stream, never the host.
[[nodiscard]] std::unique_ptr<Ranks> JoinNccl(Ranks& hosts, c10::DeviceIndex gpu);

}  // namespace fcnseg
