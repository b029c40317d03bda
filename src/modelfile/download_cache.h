#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "fcnseg/observer.h"

namespace fcnseg {

// $FCNSEG_CACHE, or else "fcnseg" in the user's cache folder.
[[nodiscard]] std::filesystem::path CacheFolder();

[[nodiscard]] bool IsAddress(std::string_view text);

// The file at an http or https address, downloaded once into the cache. An address may end in
// "#sha256=" or "#sha1=" and the first eight or more hex digits of the file's digest, which is then
// checked. If FCNSEG_MIRROR is set, it replaces the address's "http://" or "https://".
[[nodiscard]] std::filesystem::path FetchCached(const std::string& address,
                                                const std::string& remedy, Observer& observer);

}  // namespace fcnseg
