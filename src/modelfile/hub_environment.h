#pragma once

#include <filesystem>
#include <string>

#include "modelfile/download.h"

// The settings that huggingface_hub takes from the environment and from its token file.
namespace fcnseg {

[[nodiscard]] std::filesystem::path GetHubHome();
// huggingface_hub's own cache of repositories.
[[nodiscard]] std::filesystem::path GetHubCacheDirectory();
[[nodiscard]] bool IsHubOffline();

// A download of `path` from the endpoint, with the token and the timeouts.
[[nodiscard]] Download MakeHubDownload(const std::string& path);

}  // namespace fcnseg
