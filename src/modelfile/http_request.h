#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "modelfile/download.h"
#include "modelfile/partial_download.h"

namespace fcnseg {

inline constexpr std::string_view kDownloadTask = "Downloading";

struct RequestFailure {
  std::string reason;
  long status = 0;  // 0 unless the response had an error status.
  bool is_transient = false;
  std::int64_t retry_after_seconds = 0;
};

// Makes one request for the bytes that `partial` lacks, and adds them to it. It restarts `partial`
// if the server's file has changed, or the server does not support ranges. Throws what `partial`
// and `observer` throw.
[[nodiscard]] std::optional<RequestFailure> RequestRemainder(const Download& download,
                                                             PartialDownload& partial,
                                                             Observer& observer);

}  // namespace fcnseg
