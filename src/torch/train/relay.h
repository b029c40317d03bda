#pragma once

#include "fcnseg/observer.h"

namespace fcnseg {

// Passes on some of what an observer does.
class Relay final : public Observer {
 public:
  struct Passes {
    bool speech = false;
    bool stops = false;
  };

  Relay(Observer& observer, Passes passes) : observer_(observer), passes_(passes) {}

  void Note(std::string_view text) override {
    if (passes_.speech) observer_.Note(text);
  }
  void Warn(std::string_view text) override {
    if (passes_.speech) observer_.Warn(text);
  }
  void Progress(std::string_view task, double fraction, std::string_view detail) override {
    if (passes_.speech) observer_.Progress(task, fraction, detail);
  }
  bool ShouldStop() override { return passes_.stops && observer_.ShouldStop(); }

 private:
  Observer& observer_;
  Passes passes_;
};

}  // namespace fcnseg
