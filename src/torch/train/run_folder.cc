#include "torch/train/run_folder.h"

#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <map>
#include <ranges>
#include <utility>

#include "base/mapped_file.h"
#include "base/text.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLockName = ".lock";
constexpr const char* kCheckpointsName = "checkpoints";
constexpr const char* kRequestName = "request.json";
constexpr std::string_view kStepPrefix = "step-";
constexpr std::size_t kCheckpointsKept = 3;

std::vector<fs::path> FilesIn(const fs::path& folder) {
  std::error_code missing;
  return {fs::directory_iterator(folder, missing), fs::directory_iterator()};
}

std::map<std::int64_t, fs::path> CheckpointsByStep(const fs::path& run) {
  std::map<std::int64_t, fs::path> files;
  for (const fs::path& file : FilesIn(run / kCheckpointsName)) {
    const std::string stem = file.stem().string();
    if (file.extension() != ".safetensors" || !stem.starts_with(kStepPrefix)) continue;
    if (const auto step = ParseNumber<std::int64_t>(stem.substr(kStepPrefix.size()))) {
      files[*step] = file;
    }
  }
  return files;
}

[[noreturn]] void NothingToResume(const fs::path& run) {
  throw Error({run, "holds no checkpoint to resume from",
               "Give a folder that `fcnseg train --out` made. To train a finished model further, "
               "start a new run with --weights."});
}

void RequireNothingLearned(const fs::path& folder) {
  const auto checkpoints = CheckpointsByStep(folder);
  if (!fs::exists(folder / kModelFileName) && checkpoints.upper_bound(0) == checkpoints.end()) {
    return;
  }
  throw Error({folder, "already exists and holds a run",
               fmt::format("Carry it on with `fcnseg train --resume {}`, or give --out a new "
                           "folder; earlier results are never overwritten.",
                           folder.string())});
}

}  // namespace

Remains ReadRemains(const fs::path& run, Observer& observer) {
  const auto files = CheckpointsByStep(run);
  for (const auto& [step, file] : std::views::reverse(files)) {
    try {
      SavedRun checkpoint = ReadSavedRun(file);
      return {checkpoint.request, std::move(checkpoint)};
    } catch (const LaterFormat&) {
      throw;
    } catch (const Error& error) {
      if (step == files.begin()->first) throw;
      observer.Warn(fmt::format("{}: {}. Taking the checkpoint before it.", file.string(),
                                error.problem().cause));
    }
  }
  if (!fs::exists(run / kRequestName)) NothingToResume(run);
  return {ReadRequest(run / kRequestName)};
}

RunFolder::RunFolder(fs::path folder) : folder_(std::move(folder)) {
  if (CheckpointsByStep(folder_).empty() && !fs::exists(folder_ / kRequestName)) {
    NothingToResume(folder_);
  }
  Lock();
}

RunFolder::RunFolder(fs::path folder, const Request& request)
    : folder_(std::move(folder)), created_(!fs::exists(folder_)) {
  if (!fs::exists(folder_ / kLockName)) RequireUnusedFolder(folder_);
  CreateFolder(folder_);
  Lock();
  RequireNothingLearned(folder_);
  Abandon();
  WriteRequest(folder_ / kRequestName, request);
}

void RunFolder::Lock() {
  // A file, since NFS locks only what is open for writing. The kernel unlocks it at any exit.
  lock_.reset(std::fopen((folder_ / kLockName).c_str(), "ae"));
  if (!lock_) {
    throw Error({folder_, "cannot be written (" + std::generic_category().message(errno) + ")",
                 "Check the folder's permissions and free space."});
  }
  // Some clusters' file systems have no locks, and answer with other errors.
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(
        {folder_, "is in use by another run", "Wait for that one, or give --out another folder."});
  }
  for (const fs::path& place : {folder_, folder_ / kCheckpointsName, folder_ / "tensorboard"}) {
    for (const fs::path& file : FilesIn(place)) {
      // What a kill left of an AtomicFile.
      if (file.filename().string().starts_with(".fcnseg-") && file.extension() == ".partial") {
        fs::remove(file);
      }
    }
  }
}

bool RunFolder::HasModel() const { return fs::exists(folder_ / kModelFileName); }

std::optional<double> RunFolder::BestMiou() const {
  return HasModel() ? ReadModel(folder_).training.validation_miou : std::nullopt;
}

std::string RunFolder::Read(const std::string& name) const {
  return fs::exists(folder_ / name) ? ReadText(folder_ / name) : "";
}

void RunFolder::Write(const std::string& name, const std::string& text) const {
  CreateFolder((folder_ / name).parent_path());
  WriteFile(folder_ / name, text, IfExists::kReplace);
}

void RunFolder::Save(const Model& model) const {
  WriteModel(folder_ / kModelFileName, model, IfExists::kReplace);
}

void RunFolder::Save(const SavedRun& checkpoint) const {
  const std::int64_t present = checkpoint.position.step;
  CreateFolder(folder_ / kCheckpointsName);
  WriteSavedRun(
      folder_ / kCheckpointsName / fmt::format("{}{:09}.safetensors", kStepPrefix, present),
      checkpoint);
  fs::remove(folder_ / kRequestName);
  const auto files = CheckpointsByStep(folder_);
  for (std::size_t kept = 1; const auto& [step, file] : std::views::reverse(files)) {
    if (step < present && (step == 0 || ++kept > kCheckpointsKept)) fs::remove(file);
  }
}

void RunFolder::Abandon() const {
  for (const auto& [step, file] : CheckpointsByStep(folder_)) fs::remove(file);
}

void RunFolder::Withdraw() const {
  std::error_code ignored;
  fs::remove(folder_ / kRequestName, ignored);
  // The lock marks an earlier attempt's files as a run's own.
  if (FilesIn(folder_).size() == 1) fs::remove(folder_ / kLockName, ignored);
  if (created_) fs::remove(folder_, ignored);
}

}  // namespace fcnseg
