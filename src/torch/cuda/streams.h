#pragma once

#include <c10/core/Event.h>
#include <c10/cuda/CUDAStream.h>

namespace fcnseg {

// Marks the work queued so far. The host does not wait.
[[nodiscard]] inline c10::Event Mark(const c10::cuda::CUDAStream& stream) {
  c10::Event event(c10::kCUDA);
  event.record(stream);
  return event;
}

}  // namespace fcnseg
