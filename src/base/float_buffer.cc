#include "base/float_buffer.h"

#include <sys/mman.h>

#include <new>
#include <tuple>

namespace fcnseg {

void FloatBuffer::Reserve(Index count) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  std::size_t bytes = count * sizeof(float);
  if (bytes <= memory_.get_deleter().bytes) return;

  // Linux aligns a mapping to huge pages only if its length is a multiple of them.
  const bool large = bytes >= kHugePage / 2;
  if (large) bytes = RoundUp(bytes, kHugePage);
#ifdef __SANITIZE_THREAD__
  memory_.reset();  // It does not see mremap, and would take a reused address for a race.
#endif
  // Remapping keeps the pages that have been paid for.
  void* memory =
      memory_ ? mremap(memory_.get(), memory_.get_deleter().bytes, bytes, MREMAP_MAYMOVE)
              : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  std::ignore = memory_.release();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  memory_ = {static_cast<float*>(memory), Unmap{bytes}};
}

void FloatBuffer::Unmap::operator()(float* memory) const { munmap(memory, bytes); }

}  // namespace fcnseg
