#include <functional>
#include <set>

#include "graph/dilation_holes.h"
#include "graph/geometry.h"
#include "graph/shapes.h"
#include "graph/weights.h"
#include "models/catalog.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::ElementsAre;

Graph Build(std::string_view name) { return BuildGraph(FindArchitecture(name), 21); }

// An attribute of each node of one op whose name ends in `suffix`.
template <typename T>
std::vector<int> Each(const Graph& graph, std::string_view suffix, const auto& attribute) {
  std::vector<int> values;
  for (const Node& node : graph.nodes()) {
    if (node.As<T>() != nullptr && node.name.ends_with(suffix)) {
      values.push_back(std::invoke(attribute, *node.As<T>()));
    }
  }
  return values;
}

std::int64_t CountLearned(std::string_view model, std::string_view prefix = "") {
  std::int64_t count = 0;
  for (const Parameter& parameter : Parameters(Build(model))) {
    if (parameter.learned() && parameter.name.starts_with(prefix)) {
      count += ElementCount(parameter.shape);
    }
  }
  return count;
}

TEST(Catalog, ParameterCountsAreTorchvisions) {
  EXPECT_EQ(CountLearned("fcn-resnet50"), 35'322'218);
  EXPECT_EQ(CountLearned("fcn-resnet101"), 54'314'346);
  EXPECT_EQ(CountLearned("deeplabv3-resnet50"), 42'004'074);
  // The classifiers' counts, less their last layers.
  EXPECT_EQ(CountLearned("unet-resnet18", kBackbonePrefix), 11'689'512 - 513'000);
  EXPECT_EQ(CountLearned("deconv-resnet34", kBackbonePrefix), 21'797'672 - 513'000);
  EXPECT_EQ(CountLearned("fcn32s-vgg16", kBackbonePrefix), 138'357'544 - 4'097'000);
  EXPECT_EQ(CountLearned("fcn32s-vgg19", kBackbonePrefix), 143'667'240 - 4'097'000);
  EXPECT_EQ(CountLearned("fcn32s-alexnet", kBackbonePrefix), 60'965'224 - 4'097'000);
  EXPECT_EQ(CountLearned("fcn32s-googlenet", kBackbonePrefix), 6'998'552 - 1'025'000);
}

TEST(Catalog, PaddleSegsFastFcnHasItsTensors) {
  const std::vector<Parameter> all = Parameters(Build("fastfcn-resnet50vd"));
  EXPECT_EQ(all.size(), 376);
  EXPECT_EQ(
      std::ranges::count_if(all, [](const auto& p) { return p.name.starts_with("backbone"); }),
      275);
}

TEST(Catalog, EveryModelGivesOutputsOfTheInputsSize) {
  for (const std::string& name : ArchitectureNames()) {
    for (const int stride : {8, 16, 32}) {
      if (stride != 32 && !name.contains("resnet")) continue;
      if (name.contains("resnet101") && stride != 8) continue;
      const Graph graph = BuildGraph(FindArchitecture(name, stride), 3);
      std::set<std::string> names;
      for (const Parameter& p : Parameters(graph))
        EXPECT_TRUE(names.insert(p.name).second) << p.name;
      for (int side = 1; side <= 33; ++side) {
        const Size size{side, 67 - side};
        ASSERT_NO_THROW(std::ignore = InferSizes(graph, size)) << name << " at stride " << stride;
      }
    }
  }
}

TEST(OriginalFcn, CropsFollowFromGeometry) {
  const auto crops = [](std::string_view name) {
    return Each<op::Crop>(Build(name), "", [](const op::Crop& crop) { return crop.offset; });
  };
  EXPECT_THAT(crops("fcn32s-vgg16"), ElementsAre(19));
  EXPECT_THAT(crops("fcn16s-vgg16"), ElementsAre(5, 27));
  EXPECT_THAT(crops("fcn8s-vgg16+at-once+learned"), ElementsAre(5, 9, 31));
  EXPECT_THAT(crops("fcn32s-vgg16+floor"), ElementsAre(16));
  EXPECT_THAT(crops("fcn8s-vgg16+floor"), ElementsAre(5, 9, 28));
  EXPECT_THAT(crops("fcn32s-alexnet"), ElementsAre(18));
  const auto kernel = [](const op::Upsample& up) { return up.kernel; };
  EXPECT_THAT(Each<op::Upsample>(Build("fcn32s-alexnet"), "", kernel), ElementsAre(63));
  EXPECT_THAT(Each<op::Upsample>(Build("fcn8s-vgg16"), "", kernel), ElementsAre(4, 4, 16));
}

TEST(OriginalFcn, FieldsMatchWorkedValues) {
  const struct {
    const char* name;
    double field, centre;
  } cases[] = {{"fcn32s-vgg16", 404, 12.5},
               {"fcn32s-alexnet", 355, 13},
               // The paper's 907 counts the 7x7 average pool that its FCN leaves out.
               {"fcn32s-googlenet", 907 - 6 * 32, -2}};
  for (const auto& [name, field, centre] : cases) {
    const Graph graph = Build(name);
    const auto scores = std::ranges::find(graph.nodes(), "score_fr", &Node::name);
    const std::vector<Geometry> geometry = InferGeometry(graph);
    const Geometry found = geometry[scores - graph.nodes().begin()];
    EXPECT_THAT((std::array{found.stride, found.receptive_field, found.center}),
                ElementsAre(32, field, centre));
    EXPECT_EQ(geometry[graph.logits()].center, 0) << name;
  }
}

TEST(Catalog, DilatesAsEachOriginDoes) {
  // Of the last two stages.
  const auto rates = [](std::string_view name) {
    const std::vector<int> all = Each<op::Conv>(Build(name), ".conv2", &op::Conv::dilation);
    return std::vector(all.begin() + 7, all.end());
  };
  EXPECT_THAT(rates("fcn-resnet50"), ElementsAre(1, 2, 2, 2, 2, 2, 2, 4, 4));
  EXPECT_THAT(rates("fastfcn-resnet50vd"), ElementsAre(2, 2, 2, 2, 2, 2, 4, 4, 4));
  EXPECT_THAT(rates("fastfcn-resnet50v1c+mmseg"), ElementsAre(1, 2, 2, 2, 2, 2, 2, 4, 4));
  EXPECT_THAT(rates("fastfcn-resnet50v1s"), ::testing::Each(1));
  EXPECT_THAT(rates("fcn-resnet50+rates=1,2,3"), ElementsAre(1, 2, 3, 1, 2, 3, 1, 2, 3));
  EXPECT_THAT(rates("FCN-ResNet50+Rates=1,2/5"), ElementsAre(1, 2, 1, 2, 1, 2, 5, 5, 5));
}

TEST(Catalog, HybridRatesLeaveNoHoles) {
  const std::vector<DilationStack> holes = FindDilationHoles(Build("fcn-resnet50"));
  ASSERT_EQ(holes.size(), 1);
  EXPECT_THAT(holes[0].rates, ElementsAre(2, 2, 2, 2, 2, 4, 4));
  for (const char* name : {"deeplabv3-resnet50+rates=1,2,3", "jpu-aspp-resnet50", "fcn8s-vgg16"}) {
    EXPECT_TRUE(FindDilationHoles(Build(name)).empty()) << name;
  }
}

TEST(Catalog, RefusesWhatItLacksAndSaysWhatItHas) {
  const std::pair<const char*, const char*> cases[] = {
      {"unet-resnet19", "unet-resnet18"},      {"segformer", "fcnseg info"},
      {"pspnet-vgg16", "pspnet-resnet50"},     {"fcn32s-vgg16+at-once", "It takes +learned"},
      {"fcn-resnet50+paddleseg", "+mmseg"},    {"fcn-resnet50+rates=1,,2", "+rates=1,2,3"},
      {"fcn-resnet50+rates=", "+rates=1,2,3"}, {"unet-resnet50+rates=1,2", "no dilated stage"},
  };
  for (const auto& [name, remedy] : cases) {
    EXPECT_THAT([&] { return FindArchitecture(name); }, FailsWith(remedy)) << name;
  }
  EXPECT_THAT([] { return FindArchitecture("fcn-resnet50", 4); }, FailsWith("8, 16 or 32"));
  EXPECT_THAT([] { return FindArchitecture("fcn8s-vgg16", 8); }, FailsWith("Only ResNets"));
}

}  // namespace
}  // namespace fcnseg::testing
