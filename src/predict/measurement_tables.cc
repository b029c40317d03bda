#include "predict/measurement_tables.h"

#include <dirent.h>
#include <sys/file.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/mapped_file.h"
#include "base/text.h"
#include "predict/object_files.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// The CSV text before the first `delimiter` that is outside quotes.
std::string_view GetCsvPrefix(std::string_view text, char delimiter) {
  bool is_quoted = false;
  const auto* const end = std::ranges::find_if(text, [&](char c) {
    if (c == '"') is_quoted = !is_quoted;
    return c == delimiter && !is_quoted;
  });
  return {text.begin(), end};
}

// The inverse of the quoting in object_files.cc.
std::string UnquoteCell(std::string_view cell) {
  if (cell.size() < 2 || !cell.starts_with('"')) return std::string(cell);
  cell = cell.substr(1, cell.size() - 2);
  if (cell.starts_with('\'') && cell.find_first_of("=+-@\t\r") == 1) cell.remove_prefix(1);
  std::string text;
  for (std::size_t i = 0; i < cell.size(); i += cell[i] == '"' ? 2 : 1) text += cell[i];
  return text;
}

// A table of an earlier run.
class StoredTable {
 public:
  StoredTable(const fs::path& path, std::string_view header) {
    if (!fs::is_regular_file(path)) return;
    const std::string_view text = AsText(file_.emplace(path).bytes());
    is_valid_ = text.starts_with(header) && text.ends_with('\n');
    if (is_valid_) rows_ = text.substr(header.size());
  }

  [[nodiscard]] bool is_valid() const { return is_valid_; }

  // Calls visit(image_cell, rows) for each run of consecutive rows of one image.
  template <typename Visit>
  void ForEachImage(const Visit& visit) const {
    for (std::string_view rest = rows_; !rest.empty();) {
      const std::string_view image_cell = GetCsvPrefix(rest, ',');
      std::size_t length = 0;
      while (length < rest.size() && GetCsvPrefix(rest.substr(length), ',') == image_cell) {
        length += GetCsvPrefix(rest.substr(length), '\n').size() + 1;
      }
      length = std::min(length, rest.size());
      visit(image_cell, rest.substr(0, length));
      rest.remove_prefix(length);
    }
  }

 private:
  std::optional<MappedFile> file_;
  bool is_valid_ = false;
  std::string_view rows_;
};

// The paths below the output directory that the mask of "IMAGE" or "IMAGE page N" may have, the
// most specific first.
std::vector<fs::path> ListMaskCandidates(std::string image_name) {
  constexpr std::string_view kPageMarker = " page ";
  Page page;
  if (const std::size_t marker = image_name.rfind(kPageMarker); marker != std::string::npos) {
    page.number = ParseNumber<int>(image_name.substr(marker + kPageMarker.size())).value_or(0);
    if (page.number > 0) image_name.resize(marker);
  }
  const fs::path image = fs::path(image_name).lexically_normal();
  const std::string stem = PageStem(image, page);
  const fs::path parent = image.parent_path().relative_path();
  std::vector<fs::path> candidates;
  for (auto first = parent.begin();; ++first) {
    const fs::path directory =
        std::ranges::fold_left(first, parent.end(), fs::path(), std::divides());
    if (!std::ranges::contains(directory, fs::path(".."))) {
      for (const std::string& name : {stem + image.extension().string(), stem}) {
        for (const char* extension : {".png", ".tif"}) {
          candidates.push_back(directory / (name + extension));
        }
      }
    }
    if (first == parent.end()) return candidates;
  }
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

}  // namespace

MeasurementTables::MeasurementTables(const PredictOptions& options, std::span<const Job> jobs)
    : options_(options),
      areas_{options.out / kAreasFile, kAreasHeading},
      objects_{options.out / kObjectsFile, kObjectsHeading} {
  for (const Job& job : jobs) {
    if (!Exists(job.mask)) new_masks_.insert(job.mask);
  }
  if (options.overwrite) return;
  for (const Table* table : {&areas_, &objects_}) {
    if (Exists(table->path) && !StoredTable(table->path, table->header).is_valid()) {
      throw Error({table->path, "already exists, and is not a complete table of --measure",
                   "Give --out a new directory, or add --overwrite to replace it."});
    }
  }
  if (Exists(areas_.path) && Exists(objects_.path) && ListsAllJobs(jobs)) {
    throw Error({areas_.path, "already exists, and this run has no image to add to it",
                 "Give --out a new directory, or add --overwrite to replace earlier results."});
  }
}

bool MeasurementTables::ListsAllJobs(std::span<const Job> jobs) const {
  if (!new_masks_.empty()) return false;
  std::set<fs::path> listed_masks;
  StoredTable(areas_.path, areas_.header)
      .ForEachImage([&](std::string_view image_cell, std::string_view /*rows*/) {
        listed_masks.insert(FindMask(image_cell));
      });
  return std::ranges::all_of(jobs, [&](const Job& job) { return listed_masks.contains(job.mask); });
}

// The tables have no column for the mask, and an image's path depends on how the run spelled it.
fs::path MeasurementTables::FindMask(std::string_view image_cell) const {
  fs::path fallback;
  for (const fs::path& candidate : ListMaskCandidates(UnquoteCell(image_cell))) {
    fs::path mask = options_.out / candidate;
    if (!Exists(mask)) continue;
    if (!new_masks_.contains(mask)) return mask;
    if (fallback.empty()) fallback = mask;
  }
  return fallback;
}

bool MeasurementTables::IsObsolete(std::string_view image_cell) const {
  if (measured_image_cells_.contains(image_cell)) return true;
  const fs::path mask = FindMask(image_cell);
  return mask.empty() ? options_.overwrite : measured_masks_.contains(mask);
}

void MeasurementTables::AddRows(const Job& job, const TableRows& rows) {
  for (Table* table : {&areas_, &objects_}) {
    if (!table->new_rows) {
      table->new_rows = std::make_unique<AtomicFile>(table->path);
      table->new_rows->Write(table->header);
    }
    table->new_rows->Write(table == &areas_ ? rows.areas : rows.objects);
  }
  measured_masks_.insert(job.mask);
  measured_image_cells_.emplace(GetCsvPrefix(rows.areas, ','));
}

AtomicFile& MeasurementTables::MergeRows(Table& table) const {
  const StoredTable stored(table.path, table.header);
  if (!stored.is_valid()) return *table.new_rows;
  AtomicFile& merged = table.merged_rows.emplace(table.path);
  merged.Write(table.header);
  stored.ForEachImage([&](std::string_view image_cell, std::string_view rows) {
    if (!IsObsolete(image_cell)) merged.Write(rows);
  });
  merged.Write(MappedFile(table.new_rows->draft()).bytes().subspan(table.header.size()));
  return merged;
}

void MeasurementTables::Commit() {
  if (measured_masks_.empty()) return;
  // Other processes may add rows too. Closing the directory releases the lock.
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(options_.out.c_str()), closedir);
  if (directory) flock(dirfd(directory.get()), LOCK_EX);
  AtomicFile& objects = MergeRows(objects_);
  AtomicFile& areas = MergeRows(areas_);
  objects.Sync();
  areas.Sync();
  // ListsAllJobs reads areas.csv, so a kill between these two is repaired by the next run.
  objects.Commit(IfExists::kReplace);
  areas.Commit(IfExists::kReplace);
}

}  // namespace fcnseg
