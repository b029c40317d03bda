#include "base/mapped_file.h"
#include "modelfile/model_file.h"
#include "modelfile/safetensors.h"
#include "random_weights.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;

Model TinyModel() {
  Model model{.architecture = "tiny", .labels = NumberedClasses(2)};
  Graph& g = model.graph;
  const Value x =
      g.BatchNorm("backbone.bn1", g.Conv("backbone.conv1", Graph::kInput, {4, 3, 2, 1}));
  g.AddOutput({g.Resize(g.Conv("head", x, {.channels = 2, .bias = true}), Graph::kInput)});
  Random random(0, Purpose::kWeights);
  model.weights = RandomWeights(g, random);
  model.labels.classes[1] = {"caf\xC3\xA9 \"x\"", {1, 2, 3}, {kWhite, MaskValue(Rgb{9, 8, 7})}};
  model.labels.ignore = {MaskValue(std::uint16_t{65535})};
  model.labels.reading = MaskReading::kColours;
  model.preprocessing.resolution = {WorkingResolution::Rule::kShortSide, 384, false};
  model.preprocessing.channel_order = {2, 1, 0};
  model.training = {{1, ~Fingerprint{0}}, {7}, 12, 0.5};
  return model;
}

std::string SafetensorsBytes(const std::string& header, const std::string& data) {
  std::string bytes(8, '\0');
  bytes[0] = static_cast<char>(header.size());
  return bytes + header + data;
}

// With every op and field that version 2 added. The fixture holds exactly this.
Model Version2Model() {
  Model model = TinyModel();
  Graph& g = model.graph;
  Value x = g.Apply(g.Apply(g.logits(), op::LocalResponseNorm{3, 0.5, 0.25}), op::Scale{2});
  x = g.Apply(g.Apply(g.Apply(x, op::Widen{0, 1}), op::AveragePool{3, 2}), op::Dropout{0.5, true});
  const Value codes = g.Append("codes", op::Encode{4}, {g.Apply(x, op::AdaptivePool{3})});
  const Value summary = g.Apply(codes, op::MeanOfCodes{2});
  x = g.Apply(g.Append("", op::Excite{}, {x, summary}), op::Upsample{3, 2});
  g.AddOutput({g.Crop(x, Graph::kInput, {1, op::CropRule::kClamped}), 0.4});
  g.AddOutput({g.Crop(x, Graph::kInput, {.rule = op::CropRule::kCentred}), 0.3});
  g.AddOutput({summary, 0.2, Target::kPresence});
  Random random(0, Purpose::kWeights);
  model.weights = RandomWeights(g, random);
  model.labels.aliases = {{"dog", 1}, {"unsure", kIgnoreLabel}};
  model.labels.rest_is_background = true;
  model.labels.decoded_samples = true;
  model.labels.reading = MaskReading::kNearest;
  model.preprocessing.wide_samples = true;
  return model;
}

// With every field that version 3 added. The fixture holds exactly this.
Model Version3Model() {
  Model model = Version2Model();
  model.labels.decoded_samples = false;
  model.training.near_training = {8, Fingerprint{1} << 63};
  model.training.ancestors_validated_on = {7, 9};
  return model;
}

void ExpectEqual(const Model& read, const Model& model) {
  EXPECT_EQ(read.graph, model.graph);
  EXPECT_EQ(read.labels, model.labels);
  EXPECT_EQ(read.preprocessing, model.preprocessing);
  EXPECT_EQ(read.training, model.training);
  for (const auto& [name, tensor] : model.weights) {
    EXPECT_EQ(RelativeError(read.weights.at(name).values(), tensor.values()), 0) << name;
  }
}

TEST(ModelFile, RoundTrips) {
  const TemporaryFolder folder;
  WriteModel(folder.path() / kModelFileName, Version3Model(), IfExists::kFail);
  ExpectEqual(ReadModel(folder.path()), Version3Model());
}

TEST(ModelFile, Version2OpensWhole) {
  ExpectEqual(ReadModel(FIXTURES "/version-2.safetensors"), Version2Model());
}

TEST(ModelFile, Version3OpensWhole) {
  ExpectEqual(ReadModel(FIXTURES "/version-3.safetensors"), Version3Model());
}

TEST(ModelFile, AnyCutOrFlippedBitIsRefused) {
  const TemporaryFolder folder;
  WriteModel(folder / "whole", TinyModel(), IfExists::kFail);
  const std::string whole = ReadText(folder / "whole");
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << at % 8));
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      ASSERT_THAT([&] { return ReadModel(folder.Write("damaged", damaged)); },
                  FailsWith("damaged: "))
          << "at byte " << at;
    }
  }
}

TEST(ModelFile, ANewerVersionAsksForAnUpdate) {
  const TemporaryFolder folder;
  WriteSafetensors(folder / "new", {.metadata = {{"fcnseg.version", "99"}}}, IfExists::kFail);
  EXPECT_THAT([&] { return ReadModel(folder / "new"); }, FailsWith("Update fcnseg"));
}

TEST(Safetensors, WidensHalfPrecision) {
  const TemporaryFolder folder;
  const std::string header = R"({"h":{"dtype":"F16","shape":[3],"data_offsets":[0,6]},)"
                             R"("b":{"dtype":"BF16","shape":[],"data_offsets":[6,8]}})";
  const std::string data("\x00\x3C\x00\xC5\x01\x00\xC0\x3F", 8);
  const Weights tensors =
      ReadSafetensors(folder.Write("w", SafetensorsBytes(header, data))).tensors;
  EXPECT_THAT(tensors.at("h").values(), ElementsAre(1, -5, 0x1p-24));
  EXPECT_THAT(tensors.at("b").values(), ElementsAre(1.5));
}

TEST(Safetensors, RefusesAShapeThatOverflows) {
  const TemporaryFolder folder;
  const std::string header =
      R"({"x":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})";
  EXPECT_THAT([&] { return ReadSafetensors(folder.Write("w", SafetensorsBytes(header, ""))); },
              FailsWith("size of its shape"));
}

}  // namespace
}  // namespace fcnseg::testing
