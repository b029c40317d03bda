#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace fcnseg {

enum class FileAccess : std::uint8_t {
  // Loaded on demand. The bytes change if the file is rewritten, and reading them raises SIGBUS if
  // it is truncated.
  kMap,
  kCopy,  // Read at once, and independent of the file from then on.
};

// A regular file's bytes, read-only.
class MappedFile {
 public:
  // Throws Error if the file cannot be read.
  explicit MappedFile(const std::filesystem::path& file, FileAccess access = FileAccess::kMap);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(memory_), size_};
  }

 private:
  std::unique_ptr<std::byte[]> copy_;
  void* memory_ = nullptr;
  std::size_t size_ = 0;
};

inline constexpr std::size_t kMaxTextBytes = 64'000'000;

// A text file's contents, without a UTF-8 byte order mark. Throws Error past 64 MB.
[[nodiscard]] std::string ReadText(const std::filesystem::path& file);

}  // namespace fcnseg
