#include "report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/html.h"

namespace fcnseg {
namespace {

constexpr std::string_view kScoresOpen = "<section id=\"scores\">";
constexpr std::string_view kScoresClose = "</section>";
constexpr std::size_t kMostConfusedClasses = 24;

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1020px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h2 { border-bottom: 1px solid #d5dbe3; margin-top: 1.8em }
figure { margin: 0 0 1em }
figcaption, small { color: #556070 }
.row { display: grid; grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 8px }
.row img { width: 100%; max-height: 360px; object-fit: contain }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 10px; text-align: right }
th:first-child { text-align: left; white-space: nowrap }
tbody th { font-weight: normal }
i { display: inline-block; width: .8em; height: .8em; margin-right: .5em; outline: 1px solid #aab }
.bar { width: 14em; background: linear-gradient(90deg, #bcd3f7 var(--iou), #f3f5f8 0) }
.matrix td { min-width: 2em; padding: 4px 2px; text-align: center; font-size: 12px; border: 1px solid #eef1f5 }
.matrix thead th { writing-mode: vertical-rl; padding: 6px 2px; font-weight: normal; vertical-align: middle }
svg { font-size: 11px; fill: #556070 }
circle { fill: #2563c9 }
polyline { fill: none; stroke: #2563c9; stroke-width: 1.5; pointer-events: none }
.grid { stroke: #e2e6ec }
)";

std::string ClassHeading(const LabelClass& entry) {
  return fmt::format(R"(<th><i style="background:{}"></i>{}</th>)", ToHex(entry.colour),
                     Escaped(entry.name));
}

std::string Means(const Scores& scores) {
  std::string interval;
  if (const auto& range = scores.miou_interval) {
    interval = fmt::format(" <small>({} to {}: a 95% bootstrap interval over the images)</small>",
                           Figure(range->low), Figure(range->high));
  }
  return fmt::format(
      "<p><b>Mean IoU {}</b>{}<br>Pixel accuracy {}, mean accuracy {}, frequency-weighted IoU {}, "
      "kappa {}, Dice {}</p>\n",
      Figure(scores.miou), interval, Figure(scores.pixel_accuracy), Figure(scores.mean_accuracy),
      Figure(scores.fw_iou), Figure(scores.kappa), Figure(scores.dice));
}

std::string ClassTable(const Scores& scores, const LabelTable& labels) {
  std::string rows;
  for (std::size_t c = 0; const ClassScores& entry : scores.classes) {
    rows += fmt::format(
        "<tr>{}<td class='bar' style='--iou:{:.0f}%'>{}</td>"
        "<td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        ClassHeading(labels.classes[c++]), 100 * entry.iou.value_or(0), Figure(entry.iou),
        Figure(entry.precision), Figure(entry.recall), Figure(entry.dice), entry.pixels);
  }
  return fmt::format(
      "<div class='wide'><table><thead><tr><th>Class</th><th>IoU</th><th>Precision</th>"
      "<th>Recall</th><th>Dice</th><th>Pixels</th></tr></thead><tbody>{}</tbody></table></div>\n",
      rows);
}

// In their own order.
std::vector<int> MostConfusedClasses(const ConfusionMatrix& confusion, int classes) {
  std::vector<std::int64_t> errors(classes);
  for (int a = 0; a < classes; ++a) {
    for (int b = 0; b < classes; ++b) {
      if (a != b) errors[a] += confusion.Count(a, b) + confusion.Count(b, a);
    }
  }
  std::vector<int> chosen(classes);
  std::ranges::iota(chosen, 0);
  std::ranges::stable_sort(chosen, std::greater(), [&](int c) { return errors[c]; });
  chosen.resize(std::min(chosen.size(), kMostConfusedClasses));
  std::ranges::sort(chosen);
  return chosen;
}

std::string ConfusionTable(const Scores& scores, const ConfusionMatrix& confusion,
                           const LabelTable& labels) {
  const std::vector<int> shown = MostConfusedClasses(confusion, labels.size());
  std::string heads;
  std::string rows;
  for (const int truth : shown) {
    heads += fmt::format("<th>{}</th>", Escaped(labels.classes[truth].name));
    rows += "<tr>" + ClassHeading(labels.classes[truth]);
    const double whole = std::max(static_cast<double>(scores.classes[truth].pixels), 1.0);
    for (const int predicted : shown) {
      const std::int64_t pixels = confusion.Count(truth, predicted);
      const double share = static_cast<double>(pixels) / whole;
      rows += fmt::format("<td title='{} pixels' style='background:rgb({}/{:.2f})'>{}</td>", pixels,
                          truth == predicted ? "90 150 240" : "240 110 70", std::sqrt(share),
                          share >= 0.005 ? fmt::format("{:.0f}", 100 * share) : "");
    }
    rows += "</tr>";
  }
  return fmt::format(
      "<p>What each true class (rows) was predicted as (columns), in percent{}.</p>"
      "<div class='wide'><table class='matrix'>"
      "<thead><tr><th></th>{}</tr></thead><tbody>{}</tbody></table></div>\n",
      std::ssize(shown) < labels.size()
          ? fmt::format(", for the {} classes with the most errors", shown.size())
          : "",
      heads, rows);
}

}  // namespace

std::string ScoresSection(const Scores& scores, std::string_view protocol,
                          const ConfusionMatrix& confusion, const LabelTable& labels,
                          std::string_view gallery) {
  return fmt::format(
      "<h2>Scores</h2>{}<p><small>Protocol: {}.</small></p>\n{}"
      "<h2>Confusions</h2>{}<h2>Images</h2>{}",
      Means(scores), Escaped(protocol), ClassTable(scores, labels),
      ConfusionTable(scores, confusion, labels), gallery);
}

std::string ToHtml(const Report& report) {
  std::string body = fmt::format("<h1>{}</h1><p>{}</p>\n<div class=\"row\">", Escaped(report.title),
                                 Escaped(report.summary));
  for (const Curve& curve : report.curves) body += LineChart(curve);
  body += fmt::format("</div>\n{}{}{}\n", kScoresOpen, report.scores_section, kScoresClose);
  if (!report.settings.empty()) {
    body += fmt::format("<h2>Settings</h2><pre>{}</pre>\n", Escaped(report.settings));
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{}</title><style>{}</style></head><body>
{}</body></html>
)",
                     Escaped(report.title), kStyle, body);
}

std::string ScoresSectionOf(std::string_view page) {
  const std::size_t open = page.find(kScoresOpen);
  if (open == std::string_view::npos) return "";
  page.remove_prefix(open + kScoresOpen.size());
  return std::string(page.substr(0, page.find(kScoresClose)));
}

}  // namespace fcnseg
