#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "fcnseg/observer.h"

namespace fcnseg {

// The bytes of `file` that have been received so far, in "<file>.incomplete", which one process at
// a time holds. They outlive this object only if a validator tells which version they belong to.
// All failures throw Error that names `file`.
class PartialDownload {
 public:
  // Waits while another process downloads `file`. Throws Cancelled if `observer` asks to stop.
  PartialDownload(std::filesystem::path file, Observer& observer);
  ~PartialDownload();
  PartialDownload(const PartialDownload&) = delete;
  PartialDownload& operator=(const PartialDownload&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // The ETag or Last-Modified header of the response that the bytes came from, or "".
  [[nodiscard]] const std::string& validator() const { return validator_; }

  // Discards the bytes.
  void Restart(std::string validator = "");
  // Returns false, without writing, if `bytes` differ from those that it has at `offset` already.
  [[nodiscard]] bool WriteAt(std::int64_t offset, std::string_view bytes);
  // Renames it to `file`.
  void Commit();

 private:
  [[nodiscard]] bool TryLock();
  void Open();
  [[nodiscard]] std::filesystem::path GetValidatorPath() const;
  [[noreturn]] void Fail() const;

  std::filesystem::path file_;
  std::filesystem::path path_;
  int descriptor_ = -1;
  bool is_shared_ = true;  // False on a file system without locks.
  bool is_committed_ = false;
  std::int64_t size_ = 0;
  std::string validator_;
};

}  // namespace fcnseg
