#include "interop/seed.h"

#include "graph/initial_weights.h"
#include "modelfile/model_file.h"
#include "modelfile/safetensors.h"
#include "models/catalog.h"
#include "random_weights.h"

namespace fcnseg::testing {
namespace {

using ::testing::HasSubstr;

class Notes final : public Observer {
 public:
  void Note(std::string_view note) override { text.append(note); }
  std::string text;
};

class Seeding : public ::testing::Test {
 protected:
  static Model RandomModel(const std::string& name, int classes) {
    Random random(0, Purpose::kWeights);
    Model model{.graph = BuildGraph(FindArchitecture(name), classes),
                .labels = NumberedClasses(classes)};
    model.weights = RandomWeights(model.graph, random);
    return model;
  }

  Seed Load(const std::string& name, const LabelTable& labels, int channels = 3) {
    const Architecture architecture = FindArchitecture(name);
    return LoadSeed(file, architecture, BuildGraph(architecture, labels.size(), channels), labels,
                    notes);
  }

  Seed LoadFrom(const Weights& tensors, int channels = 3) {
    WriteSafetensors(file, {.tensors = tensors}, IfExists::kReplace);
    return Load("fcn32s-resnet18", NumberedClasses(2), channels);
  }

  // With torchvision's names.
  static Weights Classifier() {
    Weights classifier = {{"fc.weight", Tensor({1}, {0.0F})}};
    for (const auto& [name, tensor] : RandomModel("fcn32s-resnet18", 2).weights) {
      if (name.starts_with("backbone.")) classifier.emplace(name.substr(9), tensor);
    }
    return classifier;
  }

  TemporaryFolder folder;
  std::string file = folder / "weights.safetensors";
  Notes notes;
};

TEST_F(Seeding, AClassifierGivesTheBackbone) {
  const Weights classifier = Classifier();
  const Weights loaded = LoadFrom(classifier).weights;
  EXPECT_EQ(loaded.size(), classifier.size() - 1);
  EXPECT_EQ(RelativeError(loaded.at("backbone.bn1.running_var").values(),
                          classifier.at("bn1.running_var").values()),
            0);
}

TEST_F(Seeding, AnUnfitBackboneIsAnError) {
  const auto with = [&](const std::string& name, const Tensor& tensor) {
    Weights changed = Classifier();
    changed.insert_or_assign(name, tensor);
    if (tensor.values().empty()) changed.erase(name);
    return [this, changed] { LoadFrom(changed); };
  };
  EXPECT_THAT(with("bn1.bias", {{0}, std::vector<float>()}), FailsWith("bn1.bias is missing"));
  EXPECT_THAT(with("bn1.bias", {{1}, {0.0F}}), FailsWith("bn1.bias has shape [1] instead of [64]"));
  EXPECT_THAT(with("bn1.bias", {{64}, std::vector(64, NAN)}), FailsWith("bn1.bias holds values"));
  EXPECT_THAT(with("layer1.2.conv1.weight", {{1}, {0.0F}}),
              FailsWith("layer1.2.conv1.weight is not a part"));
}

TEST_F(Seeding, TheFirstFilterKeepsItsResponseToGrey) {
  const Weights classifier = Classifier();
  const auto sums = [](const Tensor& filter) {
    std::vector<float> by_output_and_tap(std::size_t{64} * 49);
    for (Index i = 0; i < std::ssize(filter.values()); ++i) {
      by_output_and_tap[i / (49 * filter.shape()[1]) * 49 + i % 49] += filter.values()[i];
    }
    return by_output_and_tap;
  };
  for (const int channels : {1, 2, 4, 13}) {
    const Tensor stem = LoadFrom(classifier, channels).weights.at("backbone.conv1.weight");
    EXPECT_EQ(stem.shape(), (Shape{64, channels, 7, 7}));
    EXPECT_LT(RelativeError(sums(stem), sums(classifier.at("conv1.weight"))), 1e-6);
  }
}

TEST_F(Seeding, ACoarserFcnSeedsAFinerOneWithItsNormalisation) {
  Model coarse = RandomModel("fcn32s-googlenet", 3);
  coarse.preprocessing.channel_order = {2, 1, 0};
  WriteModel(file, coarse, IfExists::kFail);
  const Seed seed = Load("fcn16s-googlenet", coarse.labels);
  EXPECT_EQ(seed.weights.size(), coarse.weights.size());
  EXPECT_EQ(seed.preprocessing, coarse.preprocessing);
  EXPECT_THAT(notes.text,
              HasSubstr("backbone, score_fr. Not loaded, and starting afresh: score_pool4."));

  const Graph finer = BuildGraph(FindArchitecture("fcn16s-googlenet"), 3);
  EXPECT_THAT(InitialWeights(finer, 0, seed.weights).at("score_pool4.weight").values(),
              ::testing::Each(0));
}

TEST_F(Seeding, ScoresAreLoadedOnlyForTheSameClasses) {
  const Model model = RandomModel("fcn-resnet18", 3);
  WriteModel(file, model, IfExists::kFail);
  LabelTable renamed = model.labels;
  renamed.classes[2].name = "another";
  for (const LabelTable& labels : {renamed, NumberedClasses(2), NumberedClasses(4)}) {
    const Weights loaded = Load("fcn-resnet18+no-aux", labels).weights;
    EXPECT_TRUE(loaded.contains("classifier.1.running_mean"));
    EXPECT_FALSE(loaded.contains("classifier.4.bias"));
  }
  EXPECT_THAT(notes.text,
              HasSubstr("afresh: classifier.4. Not used from the source: aux_classifier"));
}

TEST_F(Seeding, ScoresFollowTheirClassesIntoAnotherOrder) {
  const Model model = RandomModel("fcn-resnet18", 3);
  WriteModel(file, model, IfExists::kFail);
  LabelTable fewer = model.labels;
  fewer.classes = {model.labels.classes[2], model.labels.classes[0]};
  const Weights loaded = Load("fcn-resnet18", fewer).weights;
  for (const char* name : {"classifier.4.weight", "aux_classifier.4.bias"}) {
    const auto old = model.weights.at(name).values();
    const std::size_t row = old.size() / 3;
    EXPECT_THAT(loaded.at(name).values().first(row), ::testing::ElementsAreArray(old.last(row)));
    EXPECT_THAT(loaded.at(name).values().subspan(row), ::testing::ElementsAreArray(old.first(row)));
  }
}

TEST_F(Seeding, LayersThatReadAnotherOrderAreNotLoaded) {
  Model model = RandomModel("jpu-fcn-resnet18+mmseg", 3);
  model.architecture = "jpu-fcn-resnet18+mmseg";
  WriteModel(file, model, IfExists::kFail);
  const Weights loaded = Load("jpu-fcn-resnet18", model.labels).weights;
  EXPECT_TRUE(loaded.contains("jpu.conv3.0.weight"));
  EXPECT_FALSE(loaded.contains("jpu.dilation1.pointwise.0.weight"));
}

}  // namespace
}  // namespace fcnseg::testing
