#include "report/gallery.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/preview.h"
#include "data/sample.h"
#include "report/html.h"

namespace fcnseg {
namespace {

std::string Exhibit(Predictor& predictor, const Example& example, const LabelTable& labels,
                    double miou) {
  Sample sample = Load(example, labels, predictor.preprocessing());
  LabelMap predicted;
  predictor.Predict(sample.image, predicted);
  const Image small = SmallPicture(std::move(sample.image));
  const std::string name = PageStem(example.files.image, example.files.image_page);
  return fmt::format(
      "<figure><figcaption>{}: mean IoU {}</figcaption><div class=\"row\">{}{}{}</div></figure>\n",
      Escaped(name), Figure(miou), ImageTag(small, name),
      ImageTag(SmallOverlay(small, sample.labels, labels), "truth"),
      ImageTag(SmallOverlay(small, predicted, labels), "prediction"));
}

}  // namespace

std::string Gallery(Predictor& predictor, std::span<const Example> examples,
                    const LabelTable& labels, const ConfusionMatrix& confusion) {
  const std::vector<ConfusionMatrix::ImageScore> ranked = confusion.RankImages();
  const Index count = std::ssize(ranked);
  const Index outer = std::min<Index>((count + 1) / 3, 3);
  const Index middle = std::min<Index>(count - 2 * outer, 3);
  std::string html =
      "<p>Each row is an image, its truth and the prediction. Black classes are not tinted; "
      "ignored pixels are cream.</p>\n";
  const auto show = [&](std::string_view title, Index first, Index shown) {
    if (shown > 0) html += fmt::format("<h3>{}</h3>\n", title);
    for (const auto& [image, miou] : std::span(ranked).subspan(first, shown)) {
      html += Exhibit(predictor, examples[image], labels, miou);
    }
  };
  show("Worst", 0, outer);
  show("Typical", (count - middle) / 2, middle);
  show("Best", count - outer, outer);
  return html;
}

}  // namespace fcnseg
