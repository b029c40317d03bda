#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace [[gnu::visibility("default")]] fcnseg {

// Hears how a long job goes, and may stop it; the library itself prints nothing. Calls never
// overlap, but may come from any thread. The base class ignores them all.
class Observer {
 public:
  virtual ~Observer() = default;

  // A decision or a result along the way.
  virtual void Note(std::string_view /*text*/) {}
  // Something that the user should look at, though the job goes on.
  virtual void Warn(std::string_view /*text*/) {}
  // `fraction` of `task` is done, and reaches 1 exactly once.
  virtual void Progress(std::string_view /*task*/, double /*fraction*/,
                        std::string_view /*detail*/) {}
  // Asked after each file, tile or training step. Once it is true, the job throws Cancelled.
  virtual bool ShouldStop() { return false; }
};

// The job stopped because its Observer asked. Files that it finished stay, and it leaves no others.
class Cancelled : public std::runtime_error {
 public:
  explicit Cancelled(const std::string& message = "cancelled") : std::runtime_error(message) {}
};

}  // namespace fcnseg
