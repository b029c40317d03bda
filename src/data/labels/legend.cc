#include "data/labels/legend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "base/text.h"
#include "data/text_lines.h"
#include "schema/class_names.h"
#include "schema/label_table.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// By NameKey of the stem, the most telling first.
constexpr auto kFileNames = std::to_array<std::string_view>(
    {"labelmap", "labelcolors", "labelcolours", "classdict", "classdictseg", "labelclassdict",
     "classes", "classnames", "labels", "labelnames", "codes", "colormap", "obj"});
constexpr auto kHeadings = std::to_array<std::string_view>(
    {"name", "names", "class", "classes", "classname", "classnames", "label", "labels"});
// Other columns of a table of classes.
constexpr auto kValueHeadings = std::to_array<std::string_view>(
    {"pixelvalue", "value",    "id",  "index", "number", "code",     "classid",
     "labelid",    "category", "r",   "g",     "b",      "red",      "green",
     "blue",       "rgb",      "hex", "color", "colour", "colorrgb", "description"});
constexpr std::string_view kSeparators = "\t,;:|=";
constexpr const char* kRemedy =
    "Give each class a line with its name, and its value or its red, green and blue.";

auto RankOf(const fs::path& file) {
  return std::ranges::find(kFileNames, NameKey(file.stem().string())) - kFileNames.begin();
}

struct Row {
  Line line;
  std::vector<std::string> names;
  std::vector<int> numbers;
  std::optional<Rgb> hex;

  [[nodiscard]] std::size_t shape() const { return 2 * numbers.size() + (hex ? 1 : 0); }

  // Takes a number or a colour, and says whether the word is one.
  bool TakeValue(std::string_view word) {
    const double number = ParseNumber<double>(word).value_or(0.5);
    if (std::abs(number) < 1e9 && number == std::floor(number)) {
      numbers.push_back(static_cast<int>(number));
      return true;
    }
    const auto colour = MaskValue::Parse(word);
    if (colour) hex = colour->colour();
    return colour.has_value();
  }
};

Row ReadCells(const Line& line, std::string_view separators) {
  Row row{line};
  for (const std::string& cell : Cells(line.text, separators)) {
    Row values;
    const auto take = [&](std::string_view word) { return values.TakeValue(word); };
    if (std::ranges::all_of(Split(cell, " ,()[]"), take)) {
      std::ranges::copy(values.numbers, std::back_inserter(row.numbers));
      if (values.hex) row.hex = values.hex;
    } else {
      row.names.push_back(cell);
    }
  }
  return row;
}

Row ReadRow(Line line) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (auto at = line.text.find(kNoBreakSpace); at != std::string::npos;
       at = line.text.find(kNoBreakSpace, at)) {
    line.text.replace(at, kNoBreakSpace.size(), " ");
  }
  // A spreadsheet takes "name:r,g,b::" for one cell, or for three, and quotes them.
  const auto has_colon = [](const std::string& cell) { return cell.contains(':'); };
  if (const auto cells = Cells(line.text, kSeparators);
      !cells.empty() && has_colon(cells.front()) && has_colon(cells.back())) {
    line.text = fmt::to_string(fmt::join(cells, ","));
  }
  // A name may hold the separators that its line does not need.
  Row row = ReadCells(line, kSeparators);
  for (const char* separator : {"\t", ";", ",", ":"}) {
    Row narrower = ReadCells(line, separator);
    if (row.shape() == 0 || narrower.shape() != row.shape()) continue;
    row = std::move(narrower);
    break;
  }
  if (row.shape() > 0 || row.names.empty()) return row;

  // Only blanks part the values from the name: before it, or else after it.
  const std::vector<std::string> words = Cells(row.names[0], " ");
  auto first = words.begin();
  auto last = words.end();
  while (last - first > 1 && row.TakeValue(*first)) ++first;
  if (first == words.begin()) {
    while (last - first > 1 && row.TakeValue(last[-1])) --last;
    std::ranges::reverse(row.numbers);
  }
  if (row.shape() == 0) return row;
  row.names[0] = *first;
  while (++first != last) row.names[0] += ' ' + *first;
  return row;
}

// The commonest shape of row; of several, the one with the most values.
std::size_t UsualShape(const std::vector<Row>& rows) {
  std::map<std::size_t, int> counts;
  for (const Row& row : rows) {
    ++counts[row.shape() - (row.names.empty() && row.shape() > 2 ? 2 : 0)];
  }
  return std::ranges::max_element(counts, {}, [](auto& e) { return std::pair(e.second, e.first); })
      ->first;
}

// In a plain list, "grade 1" and "grade 2" are names.
bool IsPlainList(const std::vector<Row>& rows, std::size_t shape) {
  if (shape != 2) return shape == 0;
  std::set<std::string> names;
  const auto repeats = [&](const Row& row) {
    return row.names.empty() || !names.insert(row.names[0]).second;
  };
  const auto has_cells = [](const Row& row) {
    return Cells(row.line.text, kSeparators).size() > 1;
  };
  if (std::ranges::any_of(rows, has_cells)) return false;
  return std::ranges::any_of(rows, repeats) || rows.back().shape() == 0 ||
         2 * std::ranges::count(rows, shape, &Row::shape) <= std::ssize(rows) ||
         NamesBackground(rows[0].line.text) || rows[0].line.text == "__ignore__";
}

bool IsNameHeading(std::string_view cell) {
  return std::ranges::contains(kHeadings, NameKey(cell));
}

bool IsValueHeading(std::string_view cell) {
  return std::ranges::contains(kValueHeadings, NameKey(cell));
}

bool IsHeader(const std::vector<std::string>& cells) {
  return std::ranges::any_of(cells, IsNameHeading) && std::ranges::any_of(cells, IsValueHeading);
}

// Whether the rows end with a table's header, so that no classes follow it.
bool EndsWithHeader(const std::vector<Row>& rows) {
  const std::string& text = rows.back().line.text;
  const std::vector<std::string> cells = Cells(text, kSeparators);
  if (rows.back().shape() > 0) return false;
  if (cells.size() > 1) return IsHeader(cells);
  // "name" and "label" are also what a data set of documents may segment.
  return rows.size() == 1 && ((IsNameHeading(cells[0]) && text != "name" && text != "label") ||
                              IsHeader(Cells(text, " ")));
}

std::vector<Legend::Entry> PlainNames(const std::vector<Row>& rows) {
  std::vector<Legend::Entry> entries;
  for (const Row& row : rows) {
    const std::vector<std::string> cells = Cells(row.line.text, rows.size() == 1 ? "\t,;" : "\t;");
    const std::string_view name =
        std::string_view(cells[0]).substr(0, cells[0].find_last_not_of(',') + 1);
    const bool heading = name.ends_with(':') || IsNameHeading(name) ||
                         (IsValueHeading(name) && rows.back().names.empty());
    if (heading && entries.size() <= 1 && &row != &rows.back() &&
        &row - rows.data() == std::ssize(entries)) {
      entries.clear();  // What came before it is a title.
      continue;
    }
    entries.push_back({std::string(name)});
    for (std::size_t i = 1; rows.size() == 1 && i < cells.size(); ++i) {
      entries.push_back({cells[i]});
    }
  }
  return entries;
}

class TableReader {
 public:
  TableReader(const fs::path& file, std::vector<Row> rows, std::size_t shape)
      : file_(file), rows_(std::move(rows)) {
    // A name may itself be a number.
    for (Row& row : rows_) {
      if (!row.names.empty() || row.shape() != shape + 2) continue;
      const bool name_first = row.line.text.contains(':') && shape > 2;
      const auto name = name_first ? row.numbers.begin() : row.numbers.end() - 1;
      row.names.push_back(std::to_string(*name));
      row.numbers.erase(name);
    }
    const auto first = std::ranges::find(rows_, shape, &Row::shape);
    bool after_header = false;
    for (const Row& heading : std::span(rows_.begin(), first)) {
      // Titles precede the header, so a row of another shape after it is a damaged class.
      const auto is_heading = [](auto& cell) {
        return IsNameHeading(cell) || IsValueHeading(cell);
      };
      if (after_header && std::ranges::none_of(heading.names, is_heading)) Fail(heading);
      after_header = after_header || IsHeader(heading.names);
      const auto place = [&](const char* letter, const char* word) {
        return std::ranges::find_if(
            heading.names, [&](auto& n) { return Lowercase(n) == letter || Lowercase(n) == word; });
      };
      blue_first_ = place("b", "blue") < place("r", "red");
      if (heading.numbers.size() > 1 && !heading.line.text.contains('-')) {
        Fail(heading);
      }
    }
    rows_.erase(rows_.begin(), first);
    for (const Row& row : rows_) {
      if (row.shape() != shape || row.names.empty() || row.numbers.size() == 2 ||
          row.numbers.size() > 4)
        Fail(row);
    }
    // Of four numbers, the first is the class's own if it tells the classes apart.
    std::set<int> firsts;
    for (const Row& row : rows_) firsts.insert(row.numbers.empty() ? 0 : row.numbers[0]);
    const auto ends_opaque = [](const Row& row) {
      return row.numbers.size() == 4 && row.numbers[3] == 255;
    };
    number_first_ = firsts.size() == rows_.size();
    with_alpha_ = std::ranges::all_of(rows_, ends_opaque);
  }

  [[nodiscard]] std::vector<Legend::Entry> Read() const {
    std::vector<Legend::Entry> entries;
    for (const Row& row : rows_) {
      Legend::Entry entry{.name = row.names[0], .colour = row.hex};
      std::vector<int> numbers = row.numbers;
      if (with_alpha_) numbers.pop_back();
      if (numbers.size() == 1 || numbers.size() == 4) {
        const auto own = number_first_ ? numbers.begin() : numbers.end() - 1;
        if (*own < -1 || *own > 0xFFFF) Fail(row);
        entry.number = static_cast<std::uint16_t>(*own);
        numbers.erase(own);
      }
      if (std::ranges::any_of(numbers, [](int level) { return level < 0 || level > 255; })) {
        Fail(row);
      }
      if (blue_first_) std::ranges::reverse(numbers);
      const auto level = [&](int c) { return static_cast<std::uint8_t>(numbers[c]); };
      if (!numbers.empty()) entry.colour = Rgb{level(0), level(1), level(2)};
      entries.push_back(std::move(entry));
    }
    return entries;
  }

 private:
  [[noreturn]] void Fail(const Row& row) const {
    throw Error({file_,
                 fmt::format("line {} is not a class like the others: '{}'", row.line.number,
                             row.line.text.substr(0, 60)),
                 kRemedy});
  }

  const fs::path& file_;
  std::vector<Row> rows_;
  bool blue_first_ = false;
  bool number_first_ = true;
  bool with_alpha_ = false;
};

bool IsTentative(const fs::path& file) {
  return RankOf(file) >= std::ranges::find(kFileNames, "classes") - kFileNames.begin() &&
         !file.filename().string().starts_with('_');
}

// One file may list more classes than another, but no value may have two names.
void Merge(const Legend& other, Legend& legend) {
  const bool valued = legend.entries[0].number || legend.entries[0].colour;
  for (std::size_t i = 0; i < other.entries.size(); ++i) {
    const Legend::Entry& entry = other.entries[i];
    const auto same_value = [&](const Legend::Entry& e) {
      return e.number == entry.number && e.colour == entry.colour;
    };
    const auto twin = valued ? std::ranges::find_if(legend.entries, same_value)
                             : legend.entries.begin() + std::min(i, legend.entries.size());
    if (twin == legend.entries.end()) {
      legend.entries.push_back(entry);
    } else if (NameKey(twin->name) != NameKey(entry.name) &&
               !std::ranges::contains(legend.entries, entry)) {
      throw Error(
          {other.file,
           fmt::format("has '{}' where {} has '{}'", entry.name, legend.file.string(), twin->name),
           "Export all splits together, so that a value means one class in all of them."});
    }
  }
}

}  // namespace

bool IsLegendName(const fs::path& file) { return RankOf(file) < std::ssize(kFileNames); }

Legend ReadLegend(const fs::path& file) {
  std::vector<Row> rows;
  for (const Line& line : ReadLines(file)) {
    if (Row row = ReadRow(line); !row.names.empty() || row.shape() > 0) {
      rows.push_back(std::move(row));
    }
  }
  if (rows.size() > kMaxClasses) {
    throw Error({file, fmt::format("lists more than {} classes", kMaxClasses), kRemedy});
  }
  if (rows.empty() || (UsualShape(rows) == 0 && EndsWithHeader(rows))) return {file};
  const std::size_t shape = UsualShape(rows);
  Legend legend{file,
                IsPlainList(rows, shape) ? PlainNames(rows) : TableReader(file, rows, shape).Read(),
                IsTentative(file)};
  for (Legend::Entry& entry : legend.entries) {
    std::string& name = entry.name;
    const bool quoted = name.size() > 2 && name.starts_with('\'') && name.ends_with('\'');
    if (quoted) name = name.substr(1, name.size() - 2);
  }
  if (legend.entries.empty()) throw Error({file, "lists no class by name", kRemedy});
  if (std::ranges::any_of(legend.entries,
                          [](auto& entry) { return HasImageExtension(entry.name); })) {
    throw Error({file, "lists images, not classes", kRemedy});
  }
  return legend;
}

std::optional<Legend> FindLegend(const FileTree& tree, Findings& findings) {
  std::vector<fs::path> files = tree.WithExtension({".txt", ".csv", ".tsv", ".names"});
  std::erase_if(files, std::not_fn(IsLegendName));
  std::ranges::stable_sort(files, {}, RankOf);
  std::optional<Legend> legend;
  for (const fs::path& file : files) {
    if (legend && RankOf(file) != RankOf(legend->file)) break;
    try {
      Legend read = ReadLegend(file);
      if (read.entries.empty()) {
        findings.warnings.push_back({file, "has no rows of classes, and is not used", kRemedy});
        continue;
      }
      if (legend) Merge(read, *legend);
      if (!legend) legend = std::move(read);
    } catch (const Error& error) {
      (IsTentative(file) && !legend ? findings.warnings : findings.errors)
          .push_back(error.problem());
    }
  }
  return legend;
}

}  // namespace fcnseg
