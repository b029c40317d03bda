#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "fcnseg/observer.h"

// Files of Hugging Face repositories: from huggingface_hub's cache, from our own beside it, or else
// downloaded into that. A `source` is "owner/name", optionally followed by "@revision" (a branch, a
// tag or a commit), and then by "#sha256=" and the digest of its weights.
namespace fcnseg {

// Whether `text` has the form of a source.
[[nodiscard]] bool IsHubRepository(const std::string& text);

// The source's model.safetensors. Only a complete, well-formed file is ever cached.
[[nodiscard]] std::filesystem::path FetchFromHub(const std::string& source, Observer& observer);

// A small file of the source's revision, such as config.json. Has no value if there is none, or if
// it is not cached and the hub cannot be reached; the latter gives a warning unless HF_HUB_OFFLINE
// is set.
[[nodiscard]] std::optional<std::filesystem::path> FetchOptionalHubFile(
    const std::string& source, const std::string& file_name, Observer& observer);

}  // namespace fcnseg
