#pragma once

#include "base/parallel_for.h"

namespace fcnseg {

// On LibTorch's threads, which would otherwise spin beside ours. Each starts on its own run of the
// pieces and then helps the others, since it may have to share its core with the data's loading.
class TorchFor final : public ParallelFor {
 public:
  [[nodiscard]] int workers() const override;
  void operator()(Index pieces, PieceFunction body) override;
};

}  // namespace fcnseg
