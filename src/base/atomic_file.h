#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace fcnseg {

enum class IfExists : std::uint8_t {
  kFail,
  kReplace,
  kFailIfDifferent,  // An existing file with the same bytes counts as written.
};

// A file that appears whole or not at all. Until Commit() it has no name, so not even a kill leaves
// a part behind; on file systems that cannot do that, it has a hidden one. All failures throw
// Error.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path file);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  template <typename Range>
  void Write(const Range& values) {
    WriteBytes(std::as_bytes(std::span(values)));
  }

  // A path from which what was written can be read before the commit.
  [[nodiscard]] std::filesystem::path draft() const;

  // Waits for the disk, for files that must survive a power cut.
  void Sync();
  // Throws if an earlier call failed.
  void Commit(IfExists if_exists);

 private:
  void WriteBytes(std::span<const std::byte> bytes);
  void RequireSameContents() const;
  [[noreturn]] void Fail(int error_number);

  std::filesystem::path file_;
  std::filesystem::path hidden_;
  bool has_hidden_name_ = false;
  int descriptor_ = -1;
  int error_number_ = 0;  // Of the first failure.
};

template <typename Range>
void WriteFile(const std::filesystem::path& file, const Range& contents, IfExists if_exists) {
  AtomicFile output(file);
  output.Write(contents);
  output.Commit(if_exists);
}

// Creates a folder and its parents, unless it is there. Throws Error.
void CreateFolder(const std::filesystem::path& folder);

// Throws Error unless `folder` is missing or empty.
void RequireUnusedFolder(const std::filesystem::path& folder);

}  // namespace fcnseg
