#include "torch/ops_cpu/torch_for.h"

#include <ATen/Parallel.h>

#include <atomic>
#include <vector>

namespace fcnseg {

int TorchFor::workers() const { return at::get_num_threads(); }

void TorchFor::operator()(Index pieces, PieceFunction body) {
  const Index runs = std::min<Index>(workers(), pieces);
  struct alignas(64) Run {
    std::atomic<Index> claimed;
  };
  std::vector<Run> all(runs);
  at::parallel_for(0, runs, 1, [&](Index own, Index /*end*/) {
    for (Index turn = 0; turn < runs; ++turn) {
      const Index run = (own + turn) % runs;
      const Index first = pieces * run / runs;
      const Index count = pieces * (run + 1) / runs - first;
      for (Index i = all[run].claimed++; i < count; i = all[run].claimed++) {
        body(first + i, static_cast<int>(own));
      }
    }
  });
}

}  // namespace fcnseg
