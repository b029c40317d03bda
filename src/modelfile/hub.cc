#include "modelfile/hub.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/mapped_file.h"
#include "base/text.h"
#include "modelfile/checksum.h"
#include "modelfile/hub_environment.h"
#include "modelfile/safetensors.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kWeightsFile = "model.safetensors";
constexpr const char* kMainBranch = "main";
constexpr const char* kMissingFileDirectory = ".no_exist";
constexpr const char* kOtherSources =
    "--weights also takes a file, and '--weights none' trains from scratch.";
constexpr long kNotFound = 404;

// A revision of a repository.
struct Snapshot {
  std::string repository;
  std::string revision = kMainBranch;

  explicit Snapshot(std::string_view source) {
    source = source.substr(0, source.find('#'));
    const std::size_t separator = source.find('@');
    repository = source.substr(0, separator);
    if (separator != std::string_view::npos) revision = source.substr(separator + 1);
  }

  [[nodiscard]] std::string EscapeRevision() const {
    std::string escaped;
    for (const char c : revision) escaped += c == '/' ? "%2F" : std::string(1, c);
    return escaped;
  }

  [[nodiscard]] std::string GetDirectoryName() const {
    return std::string(repository).replace(repository.find('/'), 1, "--");
  }

  [[nodiscard]] fs::path GetOwnDirectory() const {
    const fs::path directory = GetHubHome() / "fcnseg" / GetDirectoryName();
    return revision == kMainBranch ? directory : directory / "revisions" / EscapeRevision();
  }

  // In huggingface_hub's cache, where `kind` is "snapshots" or kMissingFileDirectory.
  [[nodiscard]] fs::path GetHubDirectory(const char* kind) const {
    const fs::path directory = GetHubCacheDirectory() / ("models--" + GetDirectoryName());
    const fs::path reference = directory / "refs" / revision;
    std::error_code ignored;
    if (!fs::is_regular_file(reference, ignored)) return directory / kind / revision;
    return directory / kind / Trim(ReadText(reference));
  }

  [[nodiscard]] Download MakeDownload(const std::string& file_name) const {
    return MakeHubDownload(
        fmt::format("{}/resolve/{}/{}", repository, EscapeRevision(), file_name));
  }

  [[nodiscard]] std::optional<fs::path> FindCachedFile(const std::string& file_name,
                                                       const Download& download) const {
    for (const fs::path& directory : {GetHubDirectory("snapshots"), GetOwnDirectory()}) {
      if (download.IsCachedAt(directory / file_name)) return directory / file_name;
    }
    return std::nullopt;
  }
};

std::optional<std::string> FindSafetensorsDefect(const fs::path& file) {
  try {
    std::ignore = ReadSafetensors(file, FileAccess::kMap);
    return std::nullopt;
  } catch (const Error&) {
    return "did not return a whole .safetensors file";
  }
}

Download MakeWeightsDownload(const Snapshot& snapshot,
                             const std::optional<ExpectedChecksum>& checksum) {
  Download download = snapshot.MakeDownload(kWeightsFile);
  download.remedy = fmt::format(
      "Check the name, the network, HF_ENDPOINT and any proxy. A private or gated repository needs "
      "HF_TOKEN or `hf auth login`. {}",
      kOtherSources);
  download.find_defect = [checksum](const fs::path& file) {
    return FindSafetensorsDefect(file).or_else(
        [&] { return checksum ? checksum->FindMismatch(file) : std::nullopt; });
  };
  return download;
}

}  // namespace

bool IsHubRepository(const std::string& text) {
  const auto is_safe_path = [](const std::string& path) {
    const auto is_allowed = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '/';
    };
    return !path.empty() && std::ranges::all_of(path, is_allowed) && path.front() != '/' &&
           path.front() != '.' && path.back() != '/' && !path.contains("..");
  };
  const Snapshot snapshot(text);
  return std::ranges::count(snapshot.repository, '/') == 1 && is_safe_path(snapshot.repository) &&
         is_safe_path(snapshot.revision);
}

fs::path FetchFromHub(const std::string& source, Observer& observer) {
  const Snapshot snapshot(source);
  const std::optional<ExpectedChecksum> checksum = ParseChecksumSuffix(source);
  const Download download = MakeWeightsDownload(snapshot, checksum);
  if (auto file = snapshot.FindCachedFile(kWeightsFile, download)) return *file;

  // The checksum identifies the file, so the main branch's serves too if it matches. Some mirrors
  // have no other revision.
  const Snapshot main_branch(snapshot.repository);
  const bool may_use_main = checksum && snapshot.revision != kMainBranch;
  if (may_use_main) {
    if (auto file = main_branch.FindCachedFile(kWeightsFile, download)) return *file;
  }
  const std::string name = source.substr(0, source.find('#'));
  if (IsHubOffline()) {
    const auto unpinned =
        main_branch.FindCachedFile(kWeightsFile, MakeWeightsDownload(main_branch, {}));
    if (may_use_main && unpinned) {
      observer.Warn(
          fmt::format("HF_HUB_OFFLINE is set, so {} is used instead of {}, whose checksum "
                      "differs.",
                      unpinned->string(), name));
      return *unpinned;
    }
    throw Error({name, "is not in the cache, and HF_HUB_OFFLINE is set",
                 fmt::format("Unset it to download. {}", kOtherSources)});
  }

  fs::path file = snapshot.GetOwnDirectory() / kWeightsFile;
  observer.Note(fmt::format("Downloading {} to {}", name, file.string()));
  try {
    DownloadFile(download, file, observer);
  } catch (const HttpError& error) {
    constexpr long kForbidden = 403;
    if (!may_use_main || (error.status() != kNotFound && error.status() != kForbidden)) throw;
    DownloadFile(MakeWeightsDownload(main_branch, checksum), file, observer);
  }
  return file;
}

std::optional<fs::path> FetchOptionalHubFile(const std::string& source,
                                             const std::string& file_name, Observer& observer) {
  const Snapshot snapshot(source);
  Download download = snapshot.MakeDownload(file_name);
  download.max_retry_count = 2;  // With cached weights and no network, training must start soon.
  if (auto file = snapshot.FindCachedFile(file_name, download)) return file;
  const fs::path marker = snapshot.GetOwnDirectory() / kMissingFileDirectory / file_name;
  if (IsHubOffline() || download.IsCachedAt(marker) ||
      download.IsCachedAt(snapshot.GetHubDirectory(kMissingFileDirectory) / file_name)) {
    return std::nullopt;
  }
  fs::path file = snapshot.GetOwnDirectory() / file_name;
  try {
    DownloadFile(download, file, observer);
    return file;
  } catch (const Error& error) {
    const auto* const http_error = dynamic_cast<const HttpError*>(&error);
    if (http_error != nullptr && http_error->status() == kNotFound) {
      CreateFolder(marker.parent_path());
      WriteFile(marker, std::string_view(), IfExists::kReplace);
    } else {
      observer.Warn(fmt::format("{} {}; continuing without it.", error.problem().file.string(),
                                error.problem().cause));
    }
    return std::nullopt;
  }
}

}  // namespace fcnseg
