#pragma once

namespace fcnseg::cli {

// From now on, SIGINT, SIGTERM and SIGUSR1 ask the program to stop when it can. Ctrl-C pressed
// again, a second or more later, ends it at once.
void CatchStopSignals();

// From now on, reading a memory-mapped file that has been truncated ends the program with an error
// that names the file, instead of SIGBUS.
void ReportTruncatedMappings();

// The latest of those, or 0.
[[nodiscard]] int StopSignal();

}  // namespace fcnseg::cli
