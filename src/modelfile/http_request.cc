#include "modelfile/http_request.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>

#include "base/progress.h"
#include "base/text.h"
#include "modelfile/certificates.h"

namespace fcnseg {
namespace {

constexpr curl_off_t kMaxBytes = 4'000'000'000;
// Without a validator, these last bytes are requested again and compared instead.
constexpr std::int64_t kOverlapBytes = 4096;
constexpr long kOk = 200;
constexpr long kPartialContent = 206;
constexpr long kRangeNotSatisfiable = 416;
constexpr long kTooManyRequests = 429;
constexpr long kFirstServerError = 500;

constexpr std::array kTransientErrors = {CURLE_COULDNT_RESOLVE_PROXY,
                                         CURLE_COULDNT_RESOLVE_HOST,
                                         CURLE_COULDNT_CONNECT,
                                         CURLE_OPERATION_TIMEDOUT,
                                         CURLE_SSL_CONNECT_ERROR,
                                         CURLE_GOT_NOTHING,
                                         CURLE_SEND_ERROR,
                                         CURLE_RECV_ERROR,
                                         CURLE_PARTIAL_FILE,
                                         CURLE_HTTP2,
                                         CURLE_HTTP2_STREAM};

// The number between `prefix` and the next non-digit.
std::optional<std::int64_t> FindNumberAfter(std::string_view text, std::string_view prefix) {
  const std::size_t start = text.find(prefix);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + prefix.size());
  return ParseNumber<std::int64_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

class HttpRequest {
 public:
  HttpRequest(const Download& download, PartialDownload& partial, Observer& observer)
      : partial_(partial),
        observer_(observer),
        offset_(std::max<std::int64_t>(
            0, partial.size() - (partial.validator().empty() ? kOverlapBytes : 0))) {
    SetOption(CURLOPT_URL, download.url.c_str());
    SetOption(CURLOPT_PROTOCOLS_STR, "http,https");
    SetOption(CURLOPT_USERAGENT, "fcnseg");
    SetOption(CURLOPT_FOLLOWLOCATION, 1L);
    SetOption(CURLOPT_NOSIGNAL, 1L);
    SetOption(CURLOPT_CONNECTTIMEOUT, long{download.connect_timeout_seconds});
    SetOption(CURLOPT_LOW_SPEED_LIMIT, 1L);
    SetOption(CURLOPT_LOW_SPEED_TIME, long{download.stall_timeout_seconds});
    SetOption(CURLOPT_MAXFILESIZE_LARGE, kMaxBytes);
    SetOption(CURLOPT_ERRORBUFFER, error_text_.data());
    SetOption(CURLOPT_WRITEFUNCTION, OnBody);
    SetOption(CURLOPT_WRITEDATA, this);
    SetOption(CURLOPT_XFERINFOFUNCTION, OnProgress);
    SetOption(CURLOPT_XFERINFODATA, this);
    SetOption(CURLOPT_NOPROGRESS, 0L);
    if (download.bearer_token) {
      SetOption(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      SetOption(CURLOPT_XOAUTH2_BEARER, download.bearer_token->c_str());
    }
    if (offset_ > 0) {
      SetOption(CURLOPT_RANGE, fmt::format("{}-", offset_).c_str());
      if (!partial.validator().empty()) {
        headers_.reset(curl_slist_append(nullptr, ("If-Range: " + partial.validator()).c_str()));
        SetOption(CURLOPT_HTTPHEADER, headers_.get());
      }
    }
    if (const auto [file, directories] = FindCertificateStore(); file || directories) {
      SetOption(CURLOPT_CAINFO, file ? file->c_str() : nullptr);
      SetOption(CURLOPT_CAPATH, directories ? directories->c_str() : nullptr);
    }
    // libcurl reads the other proxy variables itself.
    if (const auto proxy = EnvironmentValue("HTTP_PROXY");
        proxy && download.url.starts_with("http:") && !EnvironmentValue("http_proxy")) {
      SetOption(CURLOPT_PROXY, proxy->c_str());
    }
  }

  std::optional<RequestFailure> Perform() {
    const CURLcode result = curl_easy_perform(curl_.get());
    if (exception_) std::rethrow_exception(exception_);
    if (result == CURLE_OK && !has_body_) BeginBody();
    if (failure_) return failure_;
    if (result != CURLE_OK) {
      return RequestFailure{
          .reason = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(result),
          .is_transient = std::ranges::contains(kTransientErrors, result)};
    }
    if (offset_ >= total_bytes_) return std::nullopt;
    return RequestFailure{.reason = fmt::format("received {} of {} bytes", offset_, total_bytes_),
                          .is_transient = true};
  }

 private:
  template <typename Value>
  void SetOption(CURLoption option, Value value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  template <typename Value>
  [[nodiscard]] Value GetInfo(CURLINFO info) const {
    Value value = 0;
    curl_easy_getinfo(curl_.get(), info, &value);
    return value;
  }

  // Of the last response, after any redirects.
  [[nodiscard]] std::string GetHeader(const char* name) const {
    curl_header* header = nullptr;
    const CURLHcode result = curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, -1, &header);
    return result == CURLHE_OK ? header->value : "";
  }

  [[nodiscard]] std::string GetValidator() const {
    const std::string etag = GetHeader("ETag");
    if (etag.starts_with("W/")) return "";  // If-Range takes neither a weak ETag nor, then, a date.
    return etag.empty() ? GetHeader("Last-Modified") : etag;
  }

  void RejectResumption() {
    partial_.Restart();
    failure_ = {.reason = "the response does not continue the partial file", .is_transient = true};
  }

  void BeginBody() {
    has_body_ = true;
    const auto status = GetInfo<long>(CURLINFO_RESPONSE_CODE);
    if (status == kOk) {
      partial_.Restart(GetValidator());
      offset_ = 0;
      total_bytes_ = GetInfo<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
    } else if (offset_ > 0 && status == kPartialContent) {
      // Some servers ignore If-Range.
      const std::string range = GetHeader("Content-Range");
      const std::string validator = GetValidator();
      total_bytes_ = FindNumberAfter(range, "/").value_or(-1);
      if (FindNumberAfter(range, "bytes ") != offset_ ||
          (!validator.empty() && validator != partial_.validator())) {
        RejectResumption();
      }
    } else if (offset_ > 0 && status == kRangeNotSatisfiable) {
      RejectResumption();
    } else {
      failure_ = {.reason = fmt::format("HTTP status {}", status),
                  .status = status,
                  .is_transient = status == kTooManyRequests || status >= kFirstServerError,
                  .retry_after_seconds = GetInfo<curl_off_t>(CURLINFO_RETRY_AFTER)};
      // The Hugging Face Hub gives the time until its quota is reset in this header.
      if (status == kTooManyRequests && failure_->retry_after_seconds == 0) {
        failure_->retry_after_seconds = FindNumberAfter(GetHeader("RateLimit"), ";t=").value_or(0);
      }
    }
  }

  // Runs `callback` without letting an exception through libcurl. Returns whether to continue.
  template <typename Callback>
  bool RunCallback(const Callback& callback) {
    try {
      if (!exception_) callback();
    } catch (...) {
      exception_ = std::current_exception();
    }
    return !exception_ && !failure_;
  }

  static std::size_t OnBody(char* data, std::size_t /*one*/, std::size_t size, void* context) {
    auto& self = *static_cast<HttpRequest*>(context);
    const bool continues = self.RunCallback([&] {
      if (!self.has_body_) self.BeginBody();
      if (!self.failure_ && !self.partial_.WriteAt(self.offset_, {data, size})) {
        self.RejectResumption();
      }
      self.offset_ += static_cast<std::int64_t>(size);
    });
    return continues ? size : CURL_WRITEFUNC_ERROR;
  }

  // libcurl calls it about once a second while nothing arrives.
  static int OnProgress(void* context, curl_off_t /*total*/, curl_off_t /*received*/,
                        curl_off_t /*upload_total*/, curl_off_t /*uploaded*/) {
    auto& self = *static_cast<HttpRequest*>(context);
    const bool continues = self.RunCallback([&] {
      if (self.offset_ < self.total_bytes_) {
        ReportProgress(self.observer_, kDownloadTask,
                       static_cast<double>(self.offset_) / static_cast<double>(self.total_bytes_));
      } else if (self.observer_.ShouldStop()) {
        throw Cancelled();
      }
    });
    return continues ? 0 : 1;
  }

  PartialDownload& partial_;
  Observer& observer_;
  std::int64_t offset_;  // Of the next byte of the body, in the file.
  std::int64_t total_bytes_ = -1;
  bool has_body_ = false;
  std::optional<RequestFailure> failure_;
  std::exception_ptr exception_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::optional<RequestFailure> RequestRemainder(const Download& download, PartialDownload& partial,
                                               Observer& observer) {
  return HttpRequest(download, partial, observer).Perform();
}

}  // namespace fcnseg
