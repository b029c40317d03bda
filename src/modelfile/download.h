#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "fcnseg/error.h"
#include "fcnseg/observer.h"

namespace fcnseg {

// An environment variable's value, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> EnvironmentValue(const char* name);

// $XDG_CACHE_HOME or ~/.cache. Without either, throws Error that suggests setting `variable`.
[[nodiscard]] std::filesystem::path UserCacheFolder(const std::string& variable);

struct Download {
  std::string url;
  std::optional<std::string> bearer_token;  // Not passed on when redirected to another host.
  std::string remedy;                       // For the error, if it fails.
  // Returns the error cause if a file is not the expected one.
  std::function<std::optional<std::string>(const std::filesystem::path&)> find_defect;
  int connect_timeout_seconds = 15;
  int stall_timeout_seconds = 60;
  int max_retry_count = 5;  // FCNSEG_DOWNLOAD_RETRIES overrides it.

  [[nodiscard]] bool IsCachedAt(const std::filesystem::path& file) const;
};

// A response with an error status.
class HttpError : public Error {
 public:
  HttpError(Problem problem, long status) : Error(std::move(problem)), status_(status) {}
  [[nodiscard]] long status() const { return status_; }

 private:
  long status_;
};

// Downloads to `file`, which appears only when it is complete and has no defect. Retries network
// errors and the statuses 429 and 5xx with exponential backoff, and resumes partial downloads, also
// those of earlier processes. Follows redirects, and the usual variables for proxies and
// certificates. Throws HttpError, Error or Cancelled.
void DownloadFile(const Download& download, const std::filesystem::path& file, Observer& observer);

}  // namespace fcnseg
