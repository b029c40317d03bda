#include "data/file_stamps.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/hash.h"
#include "data/sample.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The status change time catches a copy that preserves the modification time, but chmod changes it
// too. So it is used only for files whose content can be compared after a mismatch.
std::uint64_t HashFileStatus(const fs::path& file, bool use_change_time, std::uint64_t seed = 0) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return seed;
  const timespec change_time = use_change_time ? status.st_ctim : timespec{};
  return HashOf(
      std::array<std::int64_t, 5>{status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                  change_time.tv_sec, change_time.tv_nsec},
      seed);
}

bool HaveSameContent(const MaskSummary& a, const MaskSummary& b) {
  // The hash covers the samples, and the entries cover the palette.
  return a.hash == b.hash &&
         std::ranges::equal(a.entries, b.entries, {}, &MaskSummary::Entry::colour,
                            &MaskSummary::Entry::colour);
}

[[noreturn]] void ThrowChanged(const fs::path& file) {
  std::error_code ignored;
  throw Error({file,
               std::string(fs::exists(file, ignored) ? "has changed" : "was removed") +
                   " since this command first read the data",
               "Restore the file and continue training with --resume, or run the command again on "
               "the new data. To edit data during a run, train on a copy."});
}

}  // namespace

FileStamps ReadFileStamps(const Pair& pair) {
  FileStamps stamps{HashFileStatus(pair.image, true), HashFileStatus(pair.mask, !pair.drawing)};
  for (const fs::path& file : pair.more_masks) {
    stamps.labels = HashFileStatus(file, true, stamps.labels);
  }
  return stamps;
}

void CheckUnchanged(const Example& example) {
  if (!example.stamps) return;
  const Pair& pair = example.files;
  const FileStamps stamps = ReadFileStamps(pair);
  const bool image_touched = stamps.image != example.stamps->image;
  const bool labels_touched = stamps.labels != example.stamps->labels;
  if (!image_touched && !labels_touched) return;
  // An annotation file is parsed only once, so its content cannot be compared.
  if (labels_touched && pair.drawing) ThrowChanged(pair.mask);

  Findings findings;
  const std::optional<Example> current = Examine(pair, example.skimmed, findings);
  if (!current) {
    ThrowChanged(image_touched && !labels_touched ? pair.image : findings.errors.front().file);
  }
  if (current->fingerprint != example.fingerprint) ThrowChanged(pair.image);
  if (!HaveSameContent(current->mask, example.mask)) ThrowChanged(pair.mask);
}

}  // namespace fcnseg
