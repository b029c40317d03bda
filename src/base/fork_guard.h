#pragma once

#include <mutex>
#include <string_view>

#include "fcnseg/observer.h"

// A child process inherits the locks that other threads hold at fork(), but not those threads. The
// locks include those of static initializers and of other libraries, so fork() waits until no
// thread of the library is at work.
namespace fcnseg {

// Increases in the child at each fork().
[[nodiscard]] int GetForkCount();

// Delays fork() while it exists. For a background task of a call that has a ForkGuardedObserver.
// The task must not call the observer.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

// Delays fork() while it exists, except during the callbacks that it forwards: they may fork, or
// wait for a lock that the forking thread holds, such as Python's GIL. For one call of the public
// API; instances must not nest.
class ForkGuardedObserver final : public Observer {
 public:
  // `observer` may be null.
  explicit ForkGuardedObserver(Observer* observer);
  ~ForkGuardedObserver() override;
  ForkGuardedObserver(const ForkGuardedObserver&) = delete;
  ForkGuardedObserver& operator=(const ForkGuardedObserver&) = delete;

  void Note(std::string_view text) override;
  void Warn(std::string_view text) override;
  void Progress(std::string_view task, double fraction, std::string_view detail) override;
  bool ShouldStop() override;

 private:
  class CallbackScope;

  Observer silent_observer_;
  Observer& observer_;
  std::mutex callback_mutex_;
};

}  // namespace fcnseg
