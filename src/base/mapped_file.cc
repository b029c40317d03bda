#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/machine.h"
#include "base/text.h"
#include "fcnseg/error.h"

namespace fcnseg {
namespace {

// Copying a small file costs less than mapping it, above all with many threads.
constexpr std::size_t kMostCopied = 1 << 20;

// Returns the fault, if any.
std::string ReadRange(int descriptor, std::span<std::byte> out, off_t offset) {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor, out.data(), out.size(), offset);
    if (count == 0) return "It shrank while it was read";
    if (count < 0 && errno != EINTR) return std::generic_category().message(errno);
    if (count < 0) continue;
    out = out.subspan(count);
    offset += count;
  }
  return "";
}

// One core cannot fault in and fill memory at its bandwidth, so a model is read in parts.
std::string ReadInParallel(int descriptor, std::span<std::byte> out) {
  constexpr std::size_t kMinPartSize = std::size_t{16} << 20;
  constexpr std::size_t kMaxPartCount = 4;
  if (out.size() < 2 * kMinPartSize) return ReadRange(descriptor, out, 0);
  const std::size_t part_count = std::min(
      {out.size() / kMinPartSize, kMaxPartCount, static_cast<std::size_t>(AvailableCores())});
  const std::size_t part_size = out.size() / part_count;
  std::vector<std::future<std::string>> parts;
  for (std::size_t offset = 0; parts.size() + 1 < part_count; offset += part_size) {
    parts.push_back(std::async(ReadRange, descriptor, out.subspan(offset, part_size), offset));
  }
  const std::size_t last_offset = parts.size() * part_size;
  std::string fault =
      ReadRange(descriptor, out.subspan(last_offset), static_cast<off_t>(last_offset));
  for (auto& part : parts) {
    if (std::string part_fault = part.get(); !part_fault.empty()) fault = std::move(part_fault);
  }
  return fault;
}

// Returns the fault, if any. `before` is the status of the file when it was opened.
std::string ReadAll(int descriptor, const struct stat& before, std::span<std::byte> out) {
  if (std::string fault = ReadInParallel(descriptor, out); !fault.empty()) return fault;
  struct stat after{};
  const bool changed =
      fstat(descriptor, &after) == 0 && (after.st_mtim.tv_sec != before.st_mtim.tv_sec ||
                                         after.st_mtim.tv_nsec != before.st_mtim.tv_nsec);
  return changed ? "It was modified while it was read" : "";
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& file, FileAccess access) {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status{};
  std::string fault;
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    fault = std::generic_category().message(errno);
  } else if (!S_ISREG(status.st_mode)) {
    fault = "Not a regular file";
  } else if (size_ = status.st_size; size_ > kMostCopied) {
    memory_ =
        access == FileAccess::kMap
            ? mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0)
            : mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory_ == MAP_FAILED) {
      fault = std::generic_category().message(errno);
    } else if (access == FileAccess::kCopy) {
      madvise(memory_, size_, MADV_HUGEPAGE);  // Page faults would cost more than the copy.
      fault = ReadAll(descriptor, status, {static_cast<std::byte*>(memory_), size_});
      if (!fault.empty()) munmap(memory_, size_);
    }
  } else {
    copy_ = std::make_unique_for_overwrite<std::byte[]>(size_);
    memory_ = copy_.get();
    fault = ReadAll(descriptor, status, {copy_.get(), size_});
  }
  if (descriptor >= 0) close(descriptor);
  if (!fault.empty()) {
    throw Error({file, "cannot be read (" + fault + ")", "Check the path and its permissions."});
  }
}

MappedFile::~MappedFile() {
  if (!copy_) munmap(memory_, size_);
}

std::string ReadText(const std::filesystem::path& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const MappedFile mapped(file);
  std::string_view text = AsText(mapped.bytes());
  if (text.size() > kMaxTextBytes) {
    throw Error({file, "is over the limit of 64 MB for text", "Check that it is the right file."});
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return std::string(text);
}

}  // namespace fcnseg
