#include "modelfile/download.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <random>
#include <thread>

#include "base/numeric.h"
#include "base/text.h"
#include "modelfile/http_request.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxRetryAfterSeconds = 600;

// 0.5, 1, 2, 4 and then 8 seconds. The jitter keeps many jobs from retrying at the same moment.
double ComputeBackoffSeconds(int retry_index) {
  std::random_device random;
  return std::ldexp(std::uniform_real_distribution(0.5, 0.6)(random), std::min(retry_index, 4));
}

void SleepUnlessCancelled(double seconds, Observer& observer) {
  for (const Stopwatch watch; watch.Seconds() < seconds;) {
    if (observer.ShouldStop()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

// Returns whether the result includes bytes of an earlier request.
bool RequestWithRetries(const Download& download, PartialDownload& partial, Observer& observer) {
  const int max_retry_count =
      ParseNumber<int>(EnvironmentValue("FCNSEG_DOWNLOAD_RETRIES").value_or(""))
          .value_or(download.max_retry_count);
  std::int64_t max_size = partial.size();
  for (int retry_count = 0;; ++retry_count) {
    const bool resumes = partial.size() > 0;
    std::optional<RequestFailure> failure = RequestRemainder(download, partial, observer);
    if (!failure) return resumes;
    if (partial.size() > max_size) {
      max_size = partial.size();
      retry_count = 0;  // Only consecutive failures without progress count.
    }
    if (failure->retry_after_seconds > kMaxRetryAfterSeconds) {
      failure->reason += fmt::format(", retry after {} s", failure->retry_after_seconds);
      failure->is_transient = false;
    }
    if (!failure->is_transient || retry_count >= max_retry_count) {
      Problem problem{download.url, "could not be downloaded (" + failure->reason + ")",
                      download.remedy};
      if (failure->status != 0) throw HttpError(std::move(problem), failure->status);
      throw Error(std::move(problem));
    }
    const double delay = std::max(ComputeBackoffSeconds(retry_count),
                                  static_cast<double>(failure->retry_after_seconds));
    observer.Note(fmt::format("{}: {}. Retry {} of {} in {:.1f} s", download.url, failure->reason,
                              retry_count + 1, max_retry_count, delay));
    SleepUnlessCancelled(delay, observer);
  }
}

}  // namespace

std::optional<std::string> EnvironmentValue(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

fs::path UserCacheFolder(const std::string& variable) {
  if (const auto cache = EnvironmentValue("XDG_CACHE_HOME")) return *cache;
  if (const auto home = EnvironmentValue("HOME")) return fs::path(*home) / ".cache";
  throw Error({.cause = "there is no folder for downloads, since HOME is not set",
               .remedy = "Set " + variable + " to one."});
}

bool Download::IsCachedAt(const fs::path& file) const {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && !(find_defect && find_defect(file));
}

void DownloadFile(const Download& download, const fs::path& file, Observer& observer) {
  PartialDownload partial(file, observer);
  if (download.IsCachedAt(file)) return;  // Another process has finished it meanwhile.
  // A resumed file with a defect is downloaded once more, from its start.
  for (bool is_first_pass = true;; is_first_pass = false) {
    const bool was_resumed = RequestWithRetries(download, partial, observer);
    const auto defect = download.find_defect ? download.find_defect(partial.path()) : std::nullopt;
    if (!defect) break;
    partial.Restart();
    if (!was_resumed || !is_first_pass) throw Error({download.url, *defect, download.remedy});
  }
  partial.Commit();
  observer.Progress(kDownloadTask, 1, "");
}

}  // namespace fcnseg
