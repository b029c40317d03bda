#pragma once

#include <mutex>
#include <string_view>

#include "base/numeric.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// Tells the observer, and throws Cancelled if it then asks to stop.
inline void ReportProgress(Observer& observer, std::string_view task, double fraction,
                           std::string_view detail = "") {
  observer.Progress(task, fraction, detail);
  if (observer.ShouldStop()) throw Cancelled();
}

// Reports a task of `total` like items, from any threads.
class ProgressCounter {
 public:
  ProgressCounter(Observer& observer, std::string_view task, Index total)
      : observer_(observer), task_(task), total_(static_cast<double>(total)) {}

  void FinishItem() {
    const std::scoped_lock lock(mutex_);
    ReportProgress(observer_, task_, ++done_ / total_);
  }

  // For the item in hand, with a `share` below 1.
  void ReachShare(double share) {
    const std::scoped_lock lock(mutex_);
    ReportProgress(observer_, task_, (done_ + share) / total_);
  }

 private:
  Observer& observer_;
  std::string_view task_;
  double total_;
  double done_ = 0;
  std::mutex mutex_;
};

}  // namespace fcnseg
