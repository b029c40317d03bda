#pragma once

#include <functional>

#include "interop/checkpoint.h"
#include "interop/pickle.h"

namespace fcnseg {

// The bytes of the storage that PyTorch keeps outside the pickle under a key.
using StorageSource = std::function<SharedBytes(std::string_view key)>;

// Finds the model in a pickle: a dict of PyTorch's tensors or NumPy's arrays, such a dict inside a
// training checkpoint, or a whole module. `file` bounds the work, and holds NumPy's bytes. Throws
// std::invalid_argument.
[[nodiscard]] Checkpoint FindCheckpoint(const Pickled& root, const SharedBytes& file,
                                        const StorageSource& storages);

}  // namespace fcnseg
