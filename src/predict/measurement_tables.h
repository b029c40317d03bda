#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/atomic_file.h"
#include "predict/result_writer.h"

namespace fcnseg {

// areas.csv and objects.csv. They describe every mask that was measured into the output directory:
// the rows of earlier runs are kept, except for the images and masks of this run.
class MeasurementTables {
 public:
  // Without options.overwrite, throws Error if a table's path holds some other file, or if the
  // tables already list all of `jobs`. `options` must outlive this object.
  MeasurementTables(const PredictOptions& options, std::span<const Job> jobs);

  // Both throw Error that names the table, and leave the earlier tables as they were.
  void AddRows(const Job& job, const TableRows& rows);
  void Commit();

 private:
  struct Table {
    std::filesystem::path path;
    std::string_view header;
    std::unique_ptr<AtomicFile> new_rows;  // With the header.
    std::optional<AtomicFile> merged_rows;
  };

  [[nodiscard]] bool ListsAllJobs(std::span<const Job> jobs) const;
  [[nodiscard]] std::filesystem::path FindMask(std::string_view image_cell) const;
  [[nodiscard]] bool IsObsolete(std::string_view image_cell) const;
  AtomicFile& MergeRows(Table& table) const;

  const PredictOptions& options_;
  Table areas_;
  Table objects_;
  std::set<std::filesystem::path> new_masks_;  // They did not exist before this run.
  std::set<std::filesystem::path> measured_masks_;
  std::set<std::string, std::less<>> measured_image_cells_;
};

}  // namespace fcnseg
