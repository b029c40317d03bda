#include "base/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>
#include <utility>

#include "base/mapped_file.h"
#include "base/standard_descriptors.h"
#include "fcnseg/error.h"

namespace fcnseg {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path file) : file_(std::move(file)) {
  ReserveStandardDescriptors();
  const fs::path folder = file_.has_parent_path() ? file_.parent_path() : ".";
  hidden_ = folder / fmt::format(".fcnseg-{}-{:x}.partial", getpid(), std::random_device()());
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  descriptor_ = open(hidden_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail(errno);
  has_hidden_name_ = true;
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (has_hidden_name_) unlink(hidden_.c_str());
}

fs::path AtomicFile::draft() const {
  return has_hidden_name_ ? hidden_ : fs::path(fmt::format("/proc/self/fd/{}", descriptor_));
}

void AtomicFile::WriteBytes(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) Fail(errno);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::Sync() {
  if (fsync(descriptor_) != 0) Fail(errno);
}

void AtomicFile::Commit(IfExists if_exists) {
  if (error_number_ != 0) Fail(error_number_);
  // NFS and FUSE report a full disk only when a descriptor is closed.
  if (const int copy = fcntl(descriptor_, F_DUPFD_CLOEXEC, 0); copy >= 0 && close(copy) != 0) {
    Fail(errno);
  }
  std::error_code missing;
  const fs::file_status existing = fs::symlink_status(file_, missing);
  if (fs::is_other(existing)) {
    throw Error({file_, "is a device, pipe or socket, and cannot be replaced",
                 "Give the path of a regular file."});
  }
  if (if_exists == IfExists::kFailIfDifferent) {
    if (fs::exists(existing)) return RequireSameContents();
    if_exists = IfExists::kFail;
  }
  if (!has_hidden_name_) {
    // A link never replaces a file; a rename does.
    const fs::path& name = if_exists == IfExists::kFail ? file_ : hidden_;
    if (linkat(AT_FDCWD, draft().c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      Fail(errno);
    }
    if (if_exists == IfExists::kFail) return;
    has_hidden_name_ = true;
  }
  if (if_exists == IfExists::kFail && fs::exists(fs::symlink_status(file_))) Fail(EEXIST);
  if (std::rename(hidden_.c_str(), file_.c_str()) != 0) Fail(errno);
  has_hidden_name_ = false;
}

void AtomicFile::RequireSameContents() const {
  if (std::ranges::equal(MappedFile(draft()).bytes(), MappedFile(file_).bytes())) return;
  throw Error({file_, "already exists, and differs from the result of this run",
               "Give --out a new directory, or add --overwrite to replace earlier results."});
}

void AtomicFile::Fail(int error_number) {
  error_number_ = error_number;
  if (error_number == EEXIST) {
    throw Error({file_, "already exists", "Move it, or choose another folder for the output."});
  }
  throw Error({file_, "cannot be written (" + std::generic_category().message(error_number) + ")",
               "Check the folder's permissions and free space."});
}

void CreateFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw Error({folder, "cannot be made into a folder (" + error.message() + ")",
                 "Choose a place where you can write."});
  }
}

void RequireUnusedFolder(const fs::path& folder) {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return;
  throw Error({folder, "already exists and is not an empty folder",
               "Give --out a new folder; earlier results are never overwritten."});
}

}  // namespace fcnseg
