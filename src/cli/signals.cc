#include "cli/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <initializer_list>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

namespace fcnseg::cli {
namespace {

std::atomic<int> stop_signal = 0;
std::atomic<std::int64_t> first_ms = 0;

void Remember(int signal) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (stop_signal.exchange(signal) == 0) first_ms = ms;
  // Tools such as `timeout` send their signal twice.
  if (signal == SIGINT && first_ms != 0 && ms - first_ms >= 1000) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

// A write past RLIMIT_FSIZE then fails with an error that names the file. This runs before the
// shared libraries' constructors, since OpenMP's writes a file.
[[gnu::section(".preinit_array"), gnu::used]] void (*const kIgnoreFileSizeSignal)() = [] {
  std::signal(SIGXFSZ, SIG_IGN);
};

// The path of the file that is mapped at `address`, or "". Async-signal-safe.
std::string_view FindMappedFile(std::uintptr_t address, std::span<char> buffer) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  // Each line is "BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH".
  for (std::size_t length = 0; length < buffer.size() && read(maps, &buffer[length], 1) == 1;) {
    if (buffer[length++] != '\n') continue;
    const std::string_view line(buffer.data(), std::exchange(length, 0) - 1);
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::from_chars(std::from_chars(line.begin(), line.end(), begin, 16).ptr + 1, line.end(), end,
                    16);
    if (begin <= address && address < end && line.contains('/')) return line.substr(line.find('/'));
  }
  return "";
}

void HandleBusError(int /*signal*/, siginfo_t* info, void* /*context*/) {
  std::array<char, 8192> buffer{};
  const std::string_view file =
      FindMappedFile(reinterpret_cast<std::uintptr_t>(info->si_addr), buffer);
  if (info->si_code != BUS_ADRERR || file.empty()) {
    std::signal(SIGBUS, SIG_DFL);
    std::raise(SIGBUS);
    return;
  }
  for (const std::string_view text :
       {std::string_view("error: "), file,
        std::string_view(": was truncated, or its storage failed, while it was read.\n"
                         "Run the command again when the file is complete.\n")}) {
    std::ignore = write(STDERR_FILENO, text.data(), text.size());
  }
  _exit(1);
}

}  // namespace

void ReportTruncatedMappings() {
  struct sigaction action{};
  action.sa_sigaction = HandleBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

void CatchStopSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    struct sigaction action{};
    action.sa_handler = Remember;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

int StopSignal() { return stop_signal; }

}  // namespace fcnseg::cli
