#include "modelfile/hub_environment.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include "base/mapped_file.h"
#include "base/text.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The value of `name`, or else that of its older synonym.
std::optional<std::string> GetVariable(const char* name, const char* synonym) {
  return EnvironmentValue(name).or_else([&] { return EnvironmentValue(synonym); });
}

bool IsTrue(const std::optional<std::string>& value) {
  return std::ranges::contains(std::array<std::string_view, 4>{"1", "on", "yes", "true"},
                               Lowercase(value.value_or("")));
}

// Expands a leading "~", $NAME and ${NAME}: Dockerfiles and .env files leave them unexpanded.
fs::path ExpandPath(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, "${HOME}");
  for (std::size_t start = 0; (start = path.find('$', start)) != std::string::npos;) {
    const std::size_t brace_count = path[start + 1] == '{' ? 1 : 0;
    std::size_t end = start + 1 + brace_count;
    std::string name;
    while (std::isalnum(static_cast<unsigned char>(path[end])) != 0 || path[end] == '_') {
      name += path[end++];
    }
    const std::optional<std::string> value = EnvironmentValue(name.c_str());
    if (value) path.replace(start, end + brace_count - start, *value);
    start += value ? value->size() : 1;
  }
  return path;
}

std::optional<std::string> FindToken() {
  if (IsTrue(EnvironmentValue("HF_HUB_DISABLE_IMPLICIT_TOKEN"))) return std::nullopt;
  const auto clean = [](std::string token) -> std::optional<std::string> {
    std::erase_if(token, [](unsigned char c) { return std::isspace(c) != 0; });
    return token.empty() ? std::nullopt : std::optional(token);
  };
  if (auto token = GetVariable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN").and_then(clean)) return token;
  try {
    const auto path = EnvironmentValue("HF_TOKEN_PATH");
    return clean(ReadText(path ? ExpandPath(*path) : GetHubHome() / "token"));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void ReadTimeout(const char* name, int& seconds) {
  constexpr std::int64_t kMaxSeconds = 8 * 3600L;  // libcurl stores some timeouts in 16 bits.
  const auto value = ParseNumber<std::int64_t>(EnvironmentValue(name).value_or("")).value_or(0);
  if (value > 0) seconds = static_cast<int>(std::min(value, kMaxSeconds));
}

}  // namespace

fs::path GetHubHome() {
  const auto home = EnvironmentValue("HF_HOME");
  return ExpandPath(home ? *home : (UserCacheFolder("HF_HOME") / "huggingface").string());
}

fs::path GetHubCacheDirectory() {
  const auto cache = GetVariable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE");
  return cache ? ExpandPath(*cache) : GetHubHome() / "hub";
}

bool IsHubOffline() { return IsTrue(GetVariable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")); }

Download MakeHubDownload(const std::string& path) {
  std::string endpoint = EnvironmentValue("HF_ENDPOINT").value_or("https://huggingface.co");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  Download download{.url = endpoint + '/' + path, .bearer_token = FindToken()};
  ReadTimeout("HF_HUB_ETAG_TIMEOUT", download.connect_timeout_seconds);
  ReadTimeout("HF_HUB_DOWNLOAD_TIMEOUT", download.stall_timeout_seconds);
  return download;
}

}  // namespace fcnseg
