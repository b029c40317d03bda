#include "modelfile/download_cache.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "modelfile/checksum.h"
#include "modelfile/download.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

std::string Mirrored(const std::string& url) {
  std::string mirror = EnvironmentValue("FCNSEG_MIRROR").value_or("");
  if (mirror.empty()) return url;
  while (mirror.ends_with('/')) mirror.pop_back();
  return mirror + url.substr(url.find("://") + 2);
}

}  // namespace

fs::path CacheFolder() {
  if (const auto folder = EnvironmentValue("FCNSEG_CACHE")) return *folder;
  return UserCacheFolder("FCNSEG_CACHE") / "fcnseg";
}

bool IsAddress(std::string_view text) {
  return text.starts_with("http://") || text.starts_with("https://");
}

fs::path FetchCached(const std::string& address, const std::string& remedy, Observer& observer) {
  const std::optional<ExpectedChecksum> checksum = ParseChecksumSuffix(address);
  const std::string url = address.substr(0, address.find('#'));
  const fs::path name = fs::path(url.substr(0, url.find('?'))).filename();
  fs::path file = CacheFolder() / fmt::format("{:016x}-{}", HashOf(address), name.string());
  Download download{.url = Mirrored(url), .remedy = remedy};
  if (checksum) download.find_defect = std::bind_front(&ExpectedChecksum::FindMismatch, *checksum);
  if (download.IsCachedAt(file)) return file;
  observer.Note(fmt::format("Downloading {} to {}", download.url, file.parent_path().string()));
  DownloadFile(download, file, observer);
  return file;
}

}  // namespace fcnseg
