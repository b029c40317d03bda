#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <indicators/progress_bar.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/output.h"

namespace fcnseg::cli {
namespace {

constexpr double kSecondsBetweenFrames = 0.2;
constexpr double kSecondsBetweenLines = 20;

std::string Duration(double seconds) {
  const std::int64_t whole = std::lround(seconds);
  if (whole >= 3600) return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{}m {:02}s", whole / 60, whole % 60)
                     : fmt::format("{}s", whole);
}

void PrintEvent(const Json& event) {
  std::cerr << event.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

Console::Console() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() { EraseBar(); }

void Console::Print(std::string_view event, std::string_view prefix, std::string_view text) {
  if (json_lines_) return PrintEvent({{"event", event}, {"text", text}});
  EraseBar();
  std::cerr << fmt::format("{}{}\n", prefix, Printable(text));
}

void Console::Note(std::string_view text) { Print("note", "", text); }

void Console::Warn(std::string_view text) { Print("warning", "warning: ", text); }

void Console::Fail(std::string_view text) { Print("error", "error: ", text); }

void Console::Progress(std::string_view task, double fraction, std::string_view detail) {
  if (json_lines_) {
    if (fraction < 1 && since_shown_.Seconds() < kSecondsBetweenFrames) return;
    since_shown_ = {};
    return PrintEvent(
        {{"event", "progress"}, {"task", task}, {"fraction", fraction}, {"detail", detail}});
  }
  if (fraction >= 1) {
    task_.clear();
    return EraseBar();
  }
  if (task != task_) {
    task_ = task;
    first_fraction_ = fraction;
    since_start_ = since_shown_ = {};
  }
  const double interval = is_terminal_ ? kSecondsBetweenFrames : kSecondsBetweenLines;
  if (since_shown_.Seconds() < interval || fraction <= first_fraction_) return;
  since_shown_ = {};

  const double left = since_start_.Seconds() * (1 - fraction) / (fraction - first_fraction_);
  const std::string status = fmt::format("{:.0f}%, {} left{}{}", std::floor(100 * fraction),
                                         Duration(left), detail.empty() ? "" : ", ", detail);
  if (!is_terminal_) return Note(fmt::format("{} {}", task, status));

  namespace option = indicators::option;
  if (!bar_) {
    bar_ = std::make_unique<indicators::ProgressBar>(
        option::BarWidth{24}, option::PrefixText{task_ + ' '}, option::Stream{std::cerr});
  }
  bar_->set_option(option::PostfixText{status});
  bar_->set_progress(static_cast<std::size_t>(100 * fraction));
}

void Console::EraseBar() {
  if (bar_) std::cerr << "\r\033[K";
  bar_.reset();
}

}  // namespace fcnseg::cli
