#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "torch/train/checkpoint.h"

namespace fcnseg {

// What a run left, from which it can go on.
struct Remains {
  Request request;
  std::optional<SavedRun> checkpoint;  // None if it was stopped before it had read its data.
};

// Takes the latest checkpoint that is whole, and warns of any that it passes over. Throws Error if
// there is nothing to go on from.
[[nodiscard]] Remains ReadRemains(const std::filesystem::path& run, Observer& observer);

// The right to write a run's files, which one process has at a time. Each file is always whole.
// Every failure throws Error.
class RunFolder {
 public:
  // For a run that is there already.
  explicit RunFolder(std::filesystem::path folder);
  // For a new run. The folder must be missing or empty, or hold a run that learned nothing.
  RunFolder(std::filesystem::path folder, const Request& request);

  // The validation score of the model that is saved, if any.
  [[nodiscard]] std::optional<double> BestMiou() const;
  [[nodiscard]] bool HasModel() const;

  // Empty if there is no such file.
  [[nodiscard]] std::string Read(const std::string& name) const;
  void Write(const std::string& name, const std::string& text) const;
  void Save(const Model& model) const;
  // Then removes all but the last few.
  void Save(const SavedRun& checkpoint) const;

  // Removes the checkpoints, so that another run may take the folder.
  void Abandon() const;
  // Undoes the claim of a new run that never began.
  void Withdraw() const;

 private:
  void Lock();

  std::filesystem::path folder_;
  bool created_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_{nullptr, std::fclose};
};

}  // namespace fcnseg
