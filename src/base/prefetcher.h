#pragma once

#include <deque>
#include <functional>
#include <future>
#include <utility>

#include "base/fork_guard.h"
#include "base/numeric.h"

namespace fcnseg {

// Hands out make(0), make(1), ... in order, while other threads make the next `depth`.
template <typename T>
class Prefetcher {
 public:
  Prefetcher(Index count, int depth, std::function<T(Index)> make)
      : count_(count), make_(std::move(make)) {
    for (int i = 0; i < depth; ++i) StartNext();
  }
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  // Call at most `count` times. Rethrows what `make` threw; the item after it is then next.
  T Next() {
    std::future<T> item = std::move(pending_.front());
    pending_.pop_front();
    StartNext();
    return item.get();
  }

 private:
  void StartNext() {
    if (started_ == count_) return;
    pending_.push_back(std::async(std::launch::async, [this, index = started_++] {
      const ForkGuard fork_guard;
      return make_(index);
    }));
  }

  Index count_;
  Index started_ = 0;
  std::function<T(Index)> make_;
  std::deque<std::future<T>> pending_;  // Last, so that it waits for the threads before make_ goes.
};

}  // namespace fcnseg
