#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/parallel_for.h"

namespace fcnseg {

// Each worker starts on its own run of the pieces, and then takes others' from their far ends. So
// it keeps to the same part of a map from layer to layer, and finds that in its own cache.
// The calling thread is worker 0. Calls from several threads take turns; calls must not nest.
class ThreadPool final : public ParallelFor {
 public:
  // 0 threads means AvailableCores().
  explicit ThreadPool(int threads);
  ~ThreadPool() override;

  [[nodiscard]] int workers() const override { return static_cast<int>(shares_.size()); }
  void operator()(Index pieces, PieceFunction body) override;

 private:
  // The pieces of one worker that nobody has claimed.
  struct alignas(8) Run {
    std::int32_t begin;
    std::int32_t end;
  };
  struct alignas(64) Share {
    std::atomic<Run> left;
    // -1 if none is left.
    std::int32_t Claim(bool first);
  };

  void Serve(int worker);
  void RunPieces(int worker);
  void StartHelpers();
  // After fork(), the child has the helpers' handles but not their threads.
  bool DropInheritedHelpers();
  void Stop();

  std::mutex caller_mutex_;
  const PieceFunction* body_ = nullptr;
  std::atomic_flag failed_;
  std::exception_ptr failure_;

  // A job is over when its pieces are, not when every helper has seen it, so a helper that has
  // lost its core to another thread holds nothing up.
  std::vector<Share> shares_;
  alignas(64) std::atomic<std::int32_t> unfinished_ = 0;
  alignas(64) std::atomic<std::int32_t> generation_ = 0;
  std::atomic<bool> stopping_ = false;
  int fork_count_ = 0;  // When the helpers started.
  std::vector<std::jthread> helpers_;
};

}  // namespace fcnseg
