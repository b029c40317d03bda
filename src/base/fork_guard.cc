#include "base/fork_guard.h"

#include <pthread.h>

#include <condition_variable>
#include <memory>

namespace fcnseg {
namespace {

struct ForkState {
  std::mutex mutex;  // Held across fork().
  std::condition_variable changed;
  int guard_count = 0;
  int pending_fork_count = 0;
};

// Never destroyed: a host's daemon threads may outlive the static destructors.
ForkState& state = *new ForkState;
int fork_count = 0;

void PrepareFork() {
  std::unique_lock lock(state.mutex);
  ++state.pending_fork_count;
  state.changed.wait(lock, [] { return state.guard_count == 0; });
  lock.release();
}

void ResumeParent() {
  --state.pending_fork_count;
  state.mutex.unlock();
  state.changed.notify_all();
}

void ResumeChild() {
  std::construct_at(&state);
  ++fork_count;
}

[[maybe_unused]] const int kRegistration = pthread_atfork(PrepareFork, ResumeParent, ResumeChild);

// A call of the API yields to a pending fork, which overlapping calls would starve otherwise. A
// background task does not, since a call that holds a guard may be waiting for it.
void AcquireGuard(bool yields_to_fork) {
  std::unique_lock lock(state.mutex);
  if (yields_to_fork) state.changed.wait(lock, [] { return state.pending_fork_count == 0; });
  ++state.guard_count;
}

void ReleaseGuard() {
  const std::scoped_lock lock(state.mutex);
  if (--state.guard_count == 0) state.changed.notify_all();
}

}  // namespace

int GetForkCount() { return fork_count; }

ForkGuard::ForkGuard() { AcquireGuard(false); }

ForkGuard::~ForkGuard() { ReleaseGuard(); }

class ForkGuardedObserver::CallbackScope {
 public:
  explicit CallbackScope(std::mutex& mutex) : lock_(mutex) { ReleaseGuard(); }
  ~CallbackScope() { AcquireGuard(true); }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;

 private:
  std::scoped_lock<std::mutex> lock_;
};

ForkGuardedObserver::ForkGuardedObserver(Observer* observer)
    : observer_(observer != nullptr ? *observer : silent_observer_) {
  AcquireGuard(true);
}

ForkGuardedObserver::~ForkGuardedObserver() { ReleaseGuard(); }

void ForkGuardedObserver::Note(std::string_view text) {
  const CallbackScope scope(callback_mutex_);
  observer_.Note(text);
}

void ForkGuardedObserver::Warn(std::string_view text) {
  const CallbackScope scope(callback_mutex_);
  observer_.Warn(text);
}

void ForkGuardedObserver::Progress(std::string_view task, double fraction,
                                   std::string_view detail) {
  const CallbackScope scope(callback_mutex_);
  observer_.Progress(task, fraction, detail);
}

bool ForkGuardedObserver::ShouldStop() {
  const CallbackScope scope(callback_mutex_);
  return observer_.ShouldStop();
}

}  // namespace fcnseg
