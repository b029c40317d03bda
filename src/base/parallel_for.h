#pragma once

#include "base/numeric.h"

namespace fcnseg {

// A borrowed callable `void(Index piece, int worker)`. Unlike std::function, it never allocates.
class PieceFunction {
 public:
  template <typename F>
  PieceFunction(const F& function)  // NOLINT(google-explicit-constructor): it stands for a lambda.
      : function_(&function), call_([](const void* target, Index piece, int worker) {
          (*static_cast<const F*>(target))(piece, worker);
        }) {}

  void operator()(Index piece, int worker) const { call_(function_, piece, worker); }

 private:
  const void* function_;
  void (*call_)(const void*, Index, int);
};

// Runs independent pieces of work. Callers may size pieces by workers() only where that changes
// no rounding: results must not depend on the number of threads.
class ParallelFor {
 public:
  virtual ~ParallelFor() = default;

  // Pieces that run at the same time have different `worker` numbers, all below this.
  [[nodiscard]] virtual int workers() const = 0;

  // Calls `body` for each piece in [0, pieces), and waits. Rethrows the first exception.
  virtual void operator()(Index pieces, PieceFunction body) = 0;
};

class SerialFor final : public ParallelFor {
 public:
  [[nodiscard]] int workers() const override { return 1; }
  void operator()(Index pieces, PieceFunction body) override {
    for (Index piece = 0; piece < pieces; ++piece) body(piece, 0);
  }
};

}  // namespace fcnseg
