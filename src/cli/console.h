#pragma once

#include <memory>
#include <string>

#include "base/numeric.h"
#include "cli/signals.h"
#include "fcnseg/observer.h"

namespace indicators {
class ProgressBar;
}

namespace fcnseg::cli {

// Standard error: a progress bar on a terminal, and a line now and then in a log.
class Console final : public Observer {
 public:
  Console();
  ~Console() override;

  // From now on, each event is a line of JSON, for another program to read.
  void UseJsonLines() { json_lines_ = true; }

  void Note(std::string_view text) override;
  void Warn(std::string_view text) override;
  void Fail(std::string_view text);
  void Progress(std::string_view task, double fraction, std::string_view detail) override;
  bool ShouldStop() override { return StopSignal() != 0; }

 private:
  void Print(std::string_view event, std::string_view prefix, std::string_view text);
  void EraseBar();

  bool is_terminal_;
  bool json_lines_ = false;
  std::unique_ptr<indicators::ProgressBar> bar_;  // While one is on the screen.
  std::string task_;
  Stopwatch since_start_;
  double first_fraction_ = 0;
  Stopwatch since_shown_;
};

}  // namespace fcnseg::cli
