#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/scores.h"
#include "metrics/confusion_matrix.h"
#include "report/line_chart.h"
#include "schema/label_table.h"

// report.html: one file with no scripts, which loads nothing else.
namespace fcnseg {

// The HTML for one scoring: the means, each class, the confusions, and then `gallery`.
[[nodiscard]] std::string ScoresSection(const Scores& scores, std::string_view protocol,
                                        const ConfusionMatrix& confusion, const LabelTable& labels,
                                        std::string_view gallery);

struct Report {
  std::string title;
  std::string summary;
  std::vector<Curve> curves;
  std::string scores_section;
  std::string settings;  // Shown as they are, if there are any.
};

[[nodiscard]] std::string ToHtml(const Report& report);

// The section of a page that ToHtml made, or nothing.
[[nodiscard]] std::string ScoresSectionOf(std::string_view page);

}  // namespace fcnseg
