#include "data/paddle_data.h"

#include <fmt/format.h>

#include "data/layout/split_lists.h"
#include "schema/paddle_config.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;

// PaddleSeg runs in a folder above its configs, from which their paths start.
fs::path Locate(const PaddleValue& value, const fs::path& config) {
  const fs::path written = WrittenPath(value.Text());
  if (fs::exists(written)) return Settled(written);
  for (fs::path folder = fs::absolute(config); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (fs::exists(folder / written)) return Settled(folder / written);
  }
  value.Fail(fmt::format("there is no {}", written.string()),
             "It is looked for from the working folder, and from each folder above the config. "
             "Or give the data's folder as DATA.");
}

// A mask's values are the class numbers.
DeclaredLabels NumberedLabels(const PaddleValue& dataset, const fs::path& root) {
  const auto whole = [](const PaddleValue& value, std::optional<double> usual, int low, int high) {
    const double number = value.Number(usual);
    if (number >= low && number <= high) return static_cast<std::uint16_t>(number);
    value.Fail(fmt::format("{} is out of range", number), fmt::format("Give {} to {}.", low, high));
  };
  const std::uint16_t count = whole(dataset["num_classes"], {}, 2, kMaxClasses);
  const MaskValue ignored(whole(dataset["ignore_index"], 255, 0, kIgnoreLabel));
  std::vector<std::string> names = NumberedClasses(count).Names();
  for (const char* file : {"labels.txt", "class_names.txt"}) {
    if (!fs::is_regular_file(root / file)) continue;
    if (auto listed = ReadNames(root / file); listed.size() == count) names = std::move(listed);
  }
  if (ignored < MaskValue(count)) {
    dataset["ignore_index"].Fail("an ignore_index below num_classes is not supported",
                                 "Declare the classes in a dataset.yaml, and give that as DATA.");
  }
  DeclaredLabels labels{.file = dataset.file().path(), .ignore = {.values = {ignored}}};
  for (std::uint16_t i = 0; i < count; ++i) {
    labels.classes.push_back({names[i], {.values = {MaskValue(i)}}});
  }
  return labels;
}

void ReadLists(const PaddleValue& train, const PaddleValue& val, const fs::path& config,
               Description& description) {
  description.labels = NumberedLabels(train, description.root);
  const auto add = [&](const PaddleValue& path, std::string_view split) {
    description.pair_lists[std::string(split)] = Locate(path, config);
  };
  add(train["train_path"], kTrainSplit);
  if (val.given()) add(val["val_path"], kValSplit);
  val["num_classes"].Expect(train["num_classes"].Text());
  val["ignore_index"].Expect(fmt::to_string(train["ignore_index"].Number(255)));
  for (const PaddleValue& dataset : {train, val}) {
    const PaddleValue separator = dataset["separator"];
    if (separator.given() &&
        separator.node().Scalar().find_first_not_of(" \t,;|") != std::string::npos) {
      separator.Fail("this separator is not supported", "Use a blank, a tab, or one of , ; |");
    }
  }
}

}  // namespace

Description DescribePaddleData(const fs::path& config) {
  const PaddleValue all(config);
  const PaddleValue train = all["train_dataset"];
  const PaddleValue val = all["val_dataset"];
  const std::string type = train["type"].Choice({"Dataset", "ADE20K", "Cityscapes", "PascalVOC"});
  val["type"].Expect(type);
  Description description{.root = Locate(train["dataset_root"], config)};
  if (val["dataset_root"].given() &&
      !fs::equivalent(Locate(val["dataset_root"], config), description.root)) {
    val["dataset_root"].Fail("a second dataset_root is not supported",
                             "Describe both splits in a dataset.yaml, and give that as DATA.");
  }
  if (type == "Dataset") {
    ReadLists(train, val, config, description);
  } else if (type == "PascalVOC") {
    description.known = KnownDataset::kVoc;
    if (fs::exists(description.root / "VOC2012")) description.root /= "VOC2012";
    if (!train["mode"].given() ||
        train["mode"].Choice({"train", "trainval", "trainaug"}) != "trainaug") {
      description.exclusions = {description.root,
                                {"aug.txt", "trainaug.txt", "SegmentationClassAug"}};
    } else if (!fs::exists(description.root / "SegmentationClassAug")) {
      train["mode"].Fail("trainaug needs the folder SegmentationClassAug", "Add it, or use train.");
    }
  } else if (type == "ADE20K") {
    description.known = KnownDataset::kAde20k;
  }
  const Index classes =
      type == "Dataset" ? std::ssize(description.labels.classes)
                        : LabelsOf(description.known.value_or(KnownDataset::kCityscapes)).size();
  all["model"]["num_classes"].Expect(fmt::to_string(classes));
  return description;
}

}  // namespace fcnseg
