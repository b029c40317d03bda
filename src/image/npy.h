#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <span>

#include "base/atomic_file.h"
#include "base/rect.h"

namespace fcnseg {

// Sends a block of a map of size `whole` to an array of channels x height x width, as calls of
// store(offset, values).
void ScatterToPlanes(const FeatureMap& block, Rect rect, Size whole,
                     const std::function<void(Index, std::span<const float>)>& store);

// Writes a NumPy array of float32, channels x height x width, block by block. Throws Error.
class NpyWriter {
 public:
  NpyWriter(std::filesystem::path path, Size size, int channels);

  void Add(Rect rect, const FeatureMap& block);
  void Commit(IfExists if_exists) { file_.Commit(if_exists); }

 private:
  std::filesystem::path path_;
  Size size_;
  AtomicFile file_;
  std::ofstream stream_;
};

}  // namespace fcnseg
