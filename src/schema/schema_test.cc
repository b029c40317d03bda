#include "schema/label_table.h"
#include "schema/recipe.h"
#include "schema/settings_file.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

TEST(DefaultColour, IsPascalVocs) {
  EXPECT_EQ(DefaultColour(0), (Rgb{0, 0, 0}));
  EXPECT_EQ(DefaultColour(15), (Rgb{192, 128, 128}));
  EXPECT_EQ(DefaultColour(255), (Rgb{224, 224, 192}));
}

TEST(MaskValue, AGreyColourIsItsNumber) {
  EXPECT_EQ(MaskValue::Parse("#FFffFF"), kWhite);
  EXPECT_EQ(MaskValue::Parse("#804080"), MaskValue(Rgb{128, 64, 128}));
  EXPECT_EQ(MaskValue(Rgb{0, 0, 7}).ToString(), "#000007");
  for (const char* text : {"", "-1", "65536", "#12345", "#12345g", "1.0"}) {
    EXPECT_EQ(MaskValue::Parse(text), std::nullopt) << text;
  }
}

TEST(WorkingResolution, KeepsTheAspectAndAtLeastOnePixel) {
  const WorkingResolution photos{WorkingResolution::Rule::kLongSide, 400};
  EXPECT_EQ(photos.For({4000, 3000}), (Size{400, 300}));
  EXPECT_EQ(photos.For({100, 200}), (Size{200, 400}));
  EXPECT_EQ(photos.For({10000, 1}), (Size{400, 1}));
  EXPECT_EQ(WorkingResolution{}.For({5, 3}, 0.5), (Size{3, 2}));
}

TEST(ParseDuration, KnowsItsUnits) {
  EXPECT_EQ(ParseDuration("90"), 90);
  EXPECT_EQ(ParseDuration("5m"), 300);
  EXPECT_EQ(ParseDuration("1.5 H"), 5400);
  EXPECT_THROW(std::ignore = ParseDuration("5ms"), OptionError);
}

TEST(SettingsFile, ReadsBackWhatItWrote) {
  const Recipe recipe{.model = "fcn-resnet50",
                      .output_stride = 16,
                      .weights = "odd: #name.safetensors",
                      .budget = {Budget::Unit::kSeconds, 90},
                      .resolution = {WorkingResolution::Rule::kScale, 1.0 / 3},
                      .batch = 3,
                      .crop = {64, 32},
                      .lr = 1e-5,
                      .val_fraction = 0.25,
                      .seed = ~std::uint64_t{0}};
  const TemporaryFolder folder;
  const TrainSettings read = ReadSettings(folder.Write("config.yaml", ToYaml(ToSettings(recipe))));
  EXPECT_EQ(read.weights, recipe.weights);
  EXPECT_EQ(read.scale, 1.0 / 3);
  EXPECT_EQ(read.seed, recipe.seed);
  EXPECT_EQ(ToYaml(read), ToYaml(ToSettings(recipe)));
}

TEST(SettingsFile, NamesTheLineOfAFault) {
  const TemporaryFolder folder;
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"seed: 1\nepoch: 5", "line 2: unknown key 'epoch'"},
           {"batch_size: 4", "Did you mean 'batch'?"},
           {"learning-rate: 1", "Did you mean 'lr'?"},
           {"wieght_decay: 1", "Did you mean 'weight_decay'?"},
           {"augment:\n- Standard\n- {type: RandomBlur, prop: 1}",
            "line 3: unknown key 'prop'.\nDid you mean 'prob'?"},
           {"augment: [RandomBlurr]", "Did you mean 'RandomBlur'?"},
           {"augment: [{type: RandomBlur, prob: 2}]", "prob cannot be '2'"},
           {"fold: 0/5", "fold cannot be '0/5'"},
           {"base: c.yaml", "circle"},
           {"lr: 0,01", "line 1: lr cannot be '0,01'"},
           {"batch: 0", "line 1: batch cannot be 0"},
           {"LR: 1\nlr: 2", "line 2: 'lr' is given twice"},
           {"iters: 1\nepochs: 2", "exclude each other"},
           {"crop: [1", "not valid YAML"}}) {
    EXPECT_THAT([&] { return ReadSettings(folder.Write("c.yaml", text)); }, FailsWith(message));
  }
}

TEST(SettingsFile, StartsFromItsBase) {
  const TemporaryFolder folder;
  std::ignore = folder.Write("a.yaml", std::string("base: fcn16s\nbatch: 3"));
  const TrainSettings read =
      ReadSettings(folder.Write("b.yaml", std::string("base: a.yaml\nepochs: 2")));
  EXPECT_THAT(ToTexts(read),
              ::testing::IsSupersetOf(
                  SettingTexts{{"epochs", "2"}, {"batch", "3"}, {"lr", "1e-12"}, {"warmup", "0"}}));
  EXPECT_EQ(read.iters, std::nullopt);
}

TEST(Merge, ABudgetReplacesOneInAnotherUnit) {
  const TrainSettings merged = Merge({.iters = 5}, {.epochs = 2, .batch = 8});
  EXPECT_EQ(merged.iters, 5);
  EXPECT_EQ(merged.epochs, std::nullopt);
  EXPECT_EQ(merged.batch, 8);
}

}  // namespace
}  // namespace fcnseg::testing
