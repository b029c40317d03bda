#include "base/thread_pool.h"

#include <memory>
#include <utility>

#include "base/fork_guard.h"
#include "base/machine.h"

namespace fcnseg {
namespace {

// Layers follow each other within microseconds, far sooner than a sleeping thread wakes, so poll
// first. Yielding lets a thread that decodes or encodes images have the core meanwhile.
void AwaitChange(const std::atomic<std::int32_t>& value, std::int32_t old) {
  constexpr double kPollSeconds = 500e-6;
  const Stopwatch watch;
  while (value.load(std::memory_order_acquire) == old) {
    if (watch.Seconds() > kPollSeconds) {
      value.wait(old);
      return;
    }
    std::this_thread::yield();
  }
}

}  // namespace

std::int32_t ThreadPool::Share::Claim(bool first) {
  for (Run run = left.load(); run.begin < run.end;) {
    const Run rest = first ? Run{run.begin + 1, run.end} : Run{run.begin, run.end - 1};
    if (left.compare_exchange_weak(run, rest)) return first ? run.begin : rest.end;
  }
  return -1;
}

ThreadPool::ThreadPool(int threads) : shares_(ResolveThreads(threads)) {
  try {
    StartHelpers();
  } catch (...) {
    Stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  DropInheritedHelpers();
  Stop();
}

void ThreadPool::StartHelpers() {
  fork_count_ = GetForkCount();
  for (int worker = 1; worker < workers(); ++worker) {
    helpers_.emplace_back([this, worker] { Serve(worker); });
  }
}

bool ThreadPool::DropInheritedHelpers() {
  if (fork_count_ == GetForkCount()) return false;
  // Joining or detaching would act on whichever thread has reused the handle.
  for (std::jthread& helper : helpers_) std::construct_at(&helper);
  helpers_.clear();
  return true;
}

void ThreadPool::Stop() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
}

void ThreadPool::operator()(Index pieces, PieceFunction body) {
  const std::scoped_lock lock(caller_mutex_);
  if (DropInheritedHelpers()) StartHelpers();
  if (pieces <= 1 || helpers_.empty()) {
    SerialFor()(pieces, body);
    return;
  }
  body_ = &body;
  unfinished_ = static_cast<std::int32_t>(pieces);
  const auto start = [&](Index worker) {
    return static_cast<std::int32_t>(CeilDiv(worker * pieces, workers()));
  };
  for (int worker = 0; worker < workers(); ++worker)
    shares_[worker].left = {start(worker), start(worker + 1)};
  ++generation_;
  generation_.notify_all();

  RunPieces(0);
  while (const std::int32_t left = unfinished_.load()) AwaitChange(unfinished_, left);
  body_ = nullptr;
  if (failure_) {
    failed_.clear();
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::Serve(int worker) {
  while (true) {
    const std::int32_t seen = generation_.load();
    if (stopping_) return;
    RunPieces(worker);
    AwaitChange(generation_, seen);
  }
}

void ThreadPool::RunPieces(int worker) {
  for (int turn = 0; turn < workers(); ++turn) {
    Share& share = shares_[(worker + turn) % workers()];
    // A claim keeps the job alive until it is counted, so body_ may be read only after one.
    std::int32_t done = 0;
    for (std::int32_t piece = 0; (piece = share.Claim(turn == 0)) >= 0; ++done) {
      try {
        if (!failed_.test()) (*body_)(piece, worker);
      } catch (...) {
        if (!failed_.test_and_set()) failure_ = std::current_exception();
      }
    }
    if (done > 0 && unfinished_.fetch_sub(done) == done) unfinished_.notify_one();
  }
}

}  // namespace fcnseg
