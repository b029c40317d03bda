#include <set>

#include "base/thread_pool.h"
#include "data/batches.h"
#include "data/labels/label_matching.h"
#include "data/layout/names.h"
#include "data/partition.h"
#include "data/synthetic.h"
#include "support.h"

// Layouts and label tables are tested through the program, on files that Pillow writes.
namespace fcnseg::testing {
namespace {

TEST(ReadFolderName, FindsRoleAndSplit) {
  const struct {
    const char* path;
    bool holds_masks;
    const char* split;
  } cases[] = {
      {"images", false, ""},
      {"bag_data_msk", true, ""},
      {"trainannot", true, "train"},
      {"Validation/Masks", true, "val"},
      {"annotations/training", true, "train"},
      {"segmentation/images", false, ""},
      {"trains/valves", false, ""},
      {"test2017", false, "test"},
  };
  for (const auto& c : cases) {
    const FolderMeaning meaning = ReadFolderName(c.path);
    EXPECT_EQ(meaning.role == Role::kMasks, c.holds_masks) << c.path;
    EXPECT_EQ(meaning.split, c.split) << c.path;
  }
}

TEST(BatchSource, EachEpochHoldsEachExampleOnceAndBatchesAreFull) {
  const std::vector<Example> examples(7);
  const BatchSource source{.examples = examples, .batch = 3};
  std::vector<Index> stream;
  for (Index step = 0; step < 7; ++step) {
    std::ranges::copy(source.Members(step), std::back_inserter(stream));
  }
  ASSERT_EQ(stream.size(), 21);
  for (const auto start : {stream.begin(), stream.begin() + 7, stream.begin() + 14}) {
    EXPECT_EQ(std::set(start, start + 7).size(), 7);
  }
  EXPECT_FALSE(std::equal(stream.begin(), stream.begin() + 7, stream.begin() + 7));
}

TEST(BatchSource, ABatchDependsOnlyOnSeedAndStep) {
  const TemporaryFolder folder;
  WriteShapesDataset(folder / "data", 5, 0);
  ThreadPool pool(2);
  Observer silent;
  const Dataset dataset = OpenDataset(folder / "data", pool, silent);
  BatchSource source{.examples = dataset.examples,
                     .labels = dataset.labels,
                     .augmentation = {.crop = {32, 32}},
                     .batch = 2};
  const Batch third = source.Make(3, {0, 1});
  EXPECT_NE(source.Make(4, {0, 1}).inputs, third.inputs);
  EXPECT_EQ(source.Make(3, {0, 1}).inputs, third.inputs);
  source.seed = 1;
  EXPECT_NE(source.Make(3, {0, 1}).inputs, third.inputs);

  source.augmentation = {ParsePipeline("ResizeStepScaling"), {}, true};
  const Batch whole = source.Make(0, {0, 1});
  ASSERT_NE(whole.sizes[0], whole.sizes[1]);
  const auto counted = [](const Batch& batch) {
    return std::ssize(batch.labels) - std::ranges::count(batch.labels, kIgnoreLabel);
  };
  EXPECT_EQ(whole.labels.size(), 2 * Enclosing(whole.sizes).area());
  EXPECT_EQ(counted(whole), counted(source.Make(0, {0})) + counted(source.Make(0, {1})));
  source.loss_sampling = 0.25;
  const Batch sampled = source.Make(0, {0, 1});
  EXPECT_EQ(sampled.inputs, whole.inputs);
  EXPECT_NEAR(4.0 * counted(sampled) / counted(whole), 1, 0.05);
}

// A model that was imported with only numbered classes, on masks that hold `values`.
std::map<MaskValue, Label> ImportedLookup(int classes, std::optional<KnownDataset> known,
                                          const std::vector<std::uint16_t>& values) {
  LabelMap stored({static_cast<int>(values.size()), 1});
  stored.values = values;
  const std::vector<Example> examples = {{.mask = Summarise(ToMask(stored))}};
  Observer silent;
  return TableForScoring(NumberedClasses(classes), Survey(examples), {}, {.known = known}, silent)
      .Lookup();
}

TEST(TableForScoring, ANumberedModelTakesTheDatasClassesInOrder) {
  const struct {
    const char* name;
    int classes;
    std::optional<KnownDataset> known;
    std::vector<std::uint16_t> values;
    std::vector<Label> labels;
  } cases[] = {
      {"ADE20K", 150, KnownDataset::kAde20k, {0, 1, 5}, {kIgnoreLabel, 0, 4}},
      {"labelIds", 19, KnownDataset::kCityscapesIds, {4, 7, 26}, {kIgnoreLabel, 0, 13}},
      {"trainIds", 19, KnownDataset::kCityscapes, {255, 0, 13}, {kIgnoreLabel, 0, 13}},
      {"VOC", 21, KnownDataset::kVoc, {255, 0, 15}, {kIgnoreLabel, 0, 15}},
      {"CamVid", 11, KnownDataset::kCamVid, {11, 0, 10}, {kIgnoreLabel, 0, 10}},
      {"Context without background", 59, KnownDataset::kContext, {0, 1, 59}, {kIgnoreLabel, 0, 58}},
      {"Context by ids", 60, KnownDataset::kContext, {3, 2, 458}, {0, 1, 59}},
      {"black and white", 2, std::nullopt, {0, 255, 0}, {0, 1, 0}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const auto lookup = ImportedLookup(c.classes, c.known, c.values);
    for (std::size_t i = 0; i < c.values.size(); ++i) {
      EXPECT_EQ(lookup.at(MaskValue(c.values[i])), c.labels[i]);
    }
  }
}

std::set<Fingerprint> Pictures(const std::vector<Example>& examples) {
  std::set<Fingerprint> pictures;
  for (const Example& example : examples) pictures.insert(example.fingerprint);
  return pictures;
}

Partition MakePartition(const Dataset& dataset, const Recipe& recipe) {
  TrainingRecord record;
  SerialFor serial;
  Observer silent;
  return PartitionForTraining(dataset, recipe, record, serial, silent);
}

TEST(Partition, HoldsOutBySeedWithCopiesOnOneSide) {
  Dataset dataset;
  for (Fingerprint i = 0; i < 60; ++i) {
    dataset.examples.push_back({.files = {.split = "all"}, .fingerprint = i % 20});
  }
  std::set<std::set<Fingerprint>> choices;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Partition partition = MakePartition(dataset, {.val_fraction = 0.2, .seed = seed});
    EXPECT_EQ(partition.validation.size(), 12);
    EXPECT_EQ(Pictures(partition.validation).size(), 4);
    EXPECT_EQ(Pictures(partition.train).size(), 16);
    choices.insert(Pictures(partition.validation));
    std::ranges::reverse(dataset.examples);
    choices.insert(
        Pictures(MakePartition(dataset, {.val_fraction = 0.2, .seed = seed}).validation));
  }
  EXPECT_EQ(choices.size(), 10);
}

TEST(Partition, FoldsHoldOutEachPictureOnceAndNoTestPicture) {
  Dataset dataset;
  for (Fingerprint i = 0; i < 13; ++i) {
    const char* split = i < 8 ? "train" : "val";
    dataset.examples.push_back(
        {.files = {.split = i < 12 ? split : "test"}, .fingerprint = i % 11});
  }
  std::multiset<Fingerprint> held_out;
  for (const char* fold : {"1/3", "2/3", "3/3"}) {
    const Partition partition = MakePartition(dataset, {.train_split = "trainval", .fold = fold});
    const std::set<Fingerprint> pictures = Pictures(partition.validation);
    held_out.insert(pictures.begin(), pictures.end());
    EXPECT_EQ(Pictures(partition.train).size() + pictures.size(), 10);
  }
  EXPECT_THAT(held_out, ::testing::ElementsAre(0, 2, 3, 4, 5, 6, 7, 8, 9, 10));
}

TEST(Partition, NeverTrainsOnAValidationOrTestPicture) {
  Dataset dataset;
  for (const auto& [split, picture] : std::vector<std::pair<std::string, Fingerprint>>{
           {"train", 1}, {"train", 2}, {"train", 3}, {"val", 2}, {"test", 3}}) {
    dataset.examples.push_back({.files = {.split = split}, .fingerprint = picture});
  }
  EXPECT_EQ(Pictures(MakePartition(dataset, {}).train), std::set<Fingerprint>{1});
}

}  // namespace
}  // namespace fcnseg::testing
