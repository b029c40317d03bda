#include "modelfile/partial_download.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "base/atomic_file.h"
#include "base/mapped_file.h"
#include "base/standard_descriptors.h"
#include "fcnseg/error.h"

namespace fcnseg {

namespace fs = std::filesystem;

PartialDownload::PartialDownload(fs::path file, Observer& observer)
    : file_(std::move(file)), path_(file_.string() + ".incomplete") {
  ReserveStandardDescriptors();
  CreateFolder(file_.parent_path());
  for (bool is_reported = false; !TryLock(); is_reported = true) {
    if (!is_reported) observer.Note("Waiting for another process that downloads " + file_.string());
    if (observer.ShouldStop()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  try {
    validator_ = ReadText(GetValidatorPath());
    size_ = lseek(descriptor_, 0, SEEK_END);
  } catch (const Error&) {
    validator_.clear();
  }
  if (validator_.empty()) size_ = 0;  // The first response then restarts the file.
}

PartialDownload::~PartialDownload() {
  if (!is_committed_ && (size_ == 0 || validator_.empty() || !is_shared_)) {
    unlink(GetValidatorPath().c_str());
    unlink(path_.c_str());
  }
  flock(descriptor_, LOCK_UN);  // A forked child may hold a copy of the descriptor.
  close(descriptor_);
}

void PartialDownload::Open() {
  descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) Fail();
}

bool PartialDownload::TryLock() {
  Open();
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    // The previous holder may have renamed or removed the file since it was opened.
    struct stat opened{};
    struct stat named{};
    if (fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 &&
        opened.st_ino == named.st_ino) {
      return true;
    }
  } else if (errno != EWOULDBLOCK) {
    close(descriptor_);
    is_shared_ = false;
    path_ += fmt::format("-{:x}", std::random_device()());
    Open();
    return true;
  }
  close(descriptor_);
  return false;
}

void PartialDownload::Restart(std::string validator) {
  if (ftruncate(descriptor_, 0) != 0) Fail();
  size_ = 0;
  validator_ = std::move(validator);
  WriteFile(GetValidatorPath(), validator_, IfExists::kReplace);
}

bool PartialDownload::WriteAt(std::int64_t offset, std::string_view bytes) {
  std::string stored(std::min(size_ - offset, std::ssize(bytes)), '\0');
  if (!stored.empty() && pread(descriptor_, stored.data(), stored.size(), offset) < 0) Fail();
  if (!bytes.starts_with(stored)) return false;
  for (bytes.remove_prefix(stored.size()); !bytes.empty();) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), size_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) Fail();
    bytes.remove_prefix(count);
    size_ += count;
  }
  return true;
}

void PartialDownload::Commit() {
  unlink(GetValidatorPath().c_str());
  validator_.clear();
  if (fsync(descriptor_) != 0 || rename(path_.c_str(), file_.c_str()) != 0) Fail();
  is_committed_ = true;
}

fs::path PartialDownload::GetValidatorPath() const { return path_.string() + ".validator"; }

void PartialDownload::Fail() const {
  throw Error({file_, "cannot be written (" + std::generic_category().message(errno) + ")",
               "Check the permissions and free space of the download cache."});
}

}  // namespace fcnseg
