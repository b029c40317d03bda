#include "torch/ops_cpu/kept_memory.h"

#include <c10/core/CPUAllocator.h>
#include <c10/util/ScopeExit.h>
#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/float_buffer.h"

namespace fcnseg {
namespace {

constexpr std::size_t kLeastKept = std::size_t{64} << 10;
// Pages cost nothing until they are touched, and a large chunk fragments less than many.
constexpr std::size_t kChunk = std::size_t{1} << 30;
constexpr std::size_t kPage = 4096;

thread_local bool keeping = false;

// Stands in front of LibTorch's allocator for good, since tensors may outlive any owner.
class KeptMemory final : public c10::Allocator {
 public:
  static KeptMemory& Installed() {
    static KeptMemory& memory = *new KeptMemory;
    return memory;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* const data = keeping && bytes >= kLeastKept ? Take(bytes) : usual_.raw_allocate(bytes);
    return {data, data, raw_deleter(), c10::kCPU};
  }
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) { Installed().Give(static_cast<char*>(data)); };
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  void Release() {
    const std::scoped_lock lock(mutex_);
    for (const auto& [start, bytes] : free_) madvise(start, bytes, MADV_DONTNEED);
  }

 private:
  KeptMemory() { c10::SetCPUAllocator(this); }

  char* Take(std::size_t bytes) {
    bytes = RoundUp(bytes, kPage);
    const std::scoped_lock lock(mutex_);
    // The tightest gap, which leaves the large ones whole.
    auto gap = std::ranges::min_element(
        free_, {}, [&](const auto& free) { return std::pair(free.second < bytes, free.second); });
    if (gap == free_.end() || gap->second < bytes) {
      // The spare page keeps two chunks from ever merging.
      const std::size_t size = std::max(bytes, kChunk);
      chunks_.emplace_back(static_cast<Index>((size + kPage) / sizeof(float)));
      gap = free_.emplace(reinterpret_cast<char*>(chunks_.back().data()), size).first;
    }
    const auto [start, size] = *gap;
    free_.erase(gap);
    if (size > bytes) free_.emplace(start + bytes, size - bytes);
    used_.emplace(start, bytes);
    return start;
  }

  void Give(char* data) {
    const std::scoped_lock lock(mutex_);
    auto block = used_.extract(data);
    if (block.empty()) return usual_.raw_deallocate(data);
    auto gap = free_.insert(std::move(block)).position;
    if (gap != free_.begin()) MergeNext(std::prev(gap), gap);
    if (auto next = std::next(gap); next != free_.end()) MergeNext(gap, next);
  }

  using Blocks = std::map<char*, std::size_t>;

  // If they touch, `next` becomes `gap`, which takes in both.
  void MergeNext(Blocks::iterator gap, Blocks::iterator& next) {
    if (gap->first + gap->second != next->first) return;
    gap->second += next->second;
    free_.erase(std::exchange(next, gap));
  }

  c10::Allocator& usual_ = *c10::GetCPUAllocator();
  std::mutex mutex_;
  std::vector<FloatBuffer> chunks_;
  Blocks free_;
  Blocks used_;
};

}  // namespace

void WithKeptMemory(const std::function<void()>& work) {
  KeptMemory::Installed();
  const auto restore =
      c10::make_scope_exit([before = std::exchange(keeping, true)] { keeping = before; });
  work();
}

void ReleaseKeptMemory() { KeptMemory::Installed().Release(); }

}  // namespace fcnseg
