#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fcnseg {

struct CertificateStore {
  std::optional<std::string> bundle_file;
  std::optional<std::string> directories;  // Of hashed certificates, separated by colons.
};

// The certificates that the environment names, or else those of the distribution under `root`.
// libcurl's own default is a path in the environment that it was built in, which lacks an
// organization's certificates, and which a wheel does not have at all.
[[nodiscard]] CertificateStore FindCertificateStore(const std::filesystem::path& root = "/");

}  // namespace fcnseg
