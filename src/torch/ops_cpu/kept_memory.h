#pragma once

#include <functional>

// LibTorch gives a large tensor's memory back to the system at once, and then pays for fresh pages
// at every step. This keeps it instead, in huge pages.
namespace fcnseg {

// Large tensors that this thread makes during `work` take kept memory. No others do.
void WithKeptMemory(const std::function<void()>& work);

// Gives back to the system what no tensor uses.
void ReleaseKeptMemory();

}  // namespace fcnseg
