#include "modelfile/checksum.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>

#include "base/mapped_file.h"
#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {

std::optional<std::string> ExpectedChecksum::FindMismatch(const std::filesystem::path& file) const {
  const MappedFile contents(file);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  EVP_Digest(contents.bytes().data(), contents.bytes().size(), digest.data(), &size,
             algorithm == "sha1" ? EVP_sha1() : EVP_sha256(), nullptr);
  const std::string actual = fmt::format("{:02x}", fmt::join(std::span(digest).first(size), ""));
  if (actual.starts_with(digits)) return std::nullopt;
  return fmt::format("does not match its published checksum: its {} is {}, expected {}", algorithm,
                     actual, digits);
}

std::optional<ExpectedChecksum> ParseChecksumSuffix(const std::string& source) {
  const std::size_t mark = source.find('#');
  if (mark == std::string::npos) return std::nullopt;
  const std::string suffix = Lowercase(source.substr(mark + 1));
  const std::size_t equals = suffix.find('=');
  ExpectedChecksum checksum{suffix.substr(0, equals), suffix.substr(equals + 1)};
  constexpr std::size_t kMinDigitCount = 8;
  if (checksum.digits.size() >= kMinDigitCount &&
      (checksum.algorithm == "sha256" || checksum.algorithm == "sha1")) {
    return checksum;
  }
  throw OptionError({source, "does not end in a checksum",
                     "After the '#', write sha256= or sha1= and at least 8 hex digits."});
}

}  // namespace fcnseg
