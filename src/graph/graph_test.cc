#include <nlohmann/json.hpp>

#include "graph/dilation_holes.h"
#include "graph/geometry.h"
#include "graph/graph_json.h"
#include "graph/initial_weights.h"
#include "graph/shapes.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

int SideAfter(const Op& operation, int side) {
  Graph g;
  const Value value = g.Append("x", operation, {Graph::kInput});
  return InferSizes(g, {side, side})[value].width;
}

Graph WithEveryOp() {
  Graph g;
  Value x = g.Conv("conv", Graph::kInput, {6, 3, 2, 2, 2, 3, true});
  x = g.Apply(g.Relu(g.BatchNorm("norm", x)), op::Dropout{0.25});
  const Value pooled = g.MaxPool(x, {3, 2, 1, true});
  x = g.Concat({g.Add(x, x), g.Resize(pooled, x, {op::Interpolation::kNearest, 2})});
  g.AddOutput({g.Crop(g.ConvTranspose("up", x, {4, 5, 2, 1, 1, true}), Graph::kInput, {1})});
  g.AddOutput({g.Resize(g.Conv("aux", x, {.channels = 4}), Graph::kInput), 0.4});
  return g;
}

Graph WithTheOtherOps() {
  Graph g;
  Value x = g.Apply(g.Apply(Graph::kInput, op::LocalResponseNorm{3, 0.5, 0.25}), op::Scale{2});
  x = g.Apply(g.Apply(x, op::AveragePool{3, 2}), op::Dropout{0.5, true});
  const Value codes = g.Append("codes", op::Encode{4}, {g.Apply(x, op::AdaptivePool{3})});
  const Value summary = g.Apply(codes, op::MeanOfCodes{3});
  x = g.Apply(g.Append("", op::Excite{}, {x, summary}), op::Upsample{3, 2});
  g.AddOutput({g.Crop(x, Graph::kInput, {1, op::CropRule::kClamped})});
  g.AddOutput({summary, 0.2, Target::kPresence});
  return g;
}

TEST(InferSizes, MatchesWorkedValues) {
  EXPECT_EQ(SideAfter(op::ConvTranspose{.channels = 1, .kernel = 3}, 2), 4);
  EXPECT_EQ(SideAfter(op::ConvTranspose{.channels = 1, .kernel = 64, .stride = 32}, 16), 544);
  EXPECT_EQ(SideAfter(op::Conv{.channels = 1, .kernel = 7, .stride = 2, .padding = 3}, 521), 261);
  EXPECT_EQ(SideAfter(op::Conv{.channels = 1, .kernel = 3, .dilation = 4}, 20), 12);
  EXPECT_EQ(SideAfter(op::MaxPool{}, 175), 87);
  EXPECT_EQ(SideAfter(op::MaxPool{.ceil_mode = true}, 175), 88);
  EXPECT_THAT([] { SideAfter(op::Conv{.channels = 1, .kernel = 7}, 6); }, FailsWith("6x6"));
}

TEST(Graph, RefusesNonsense) {
  Graph g;
  const Value wide = g.Conv("wide", Graph::kInput, {.channels = 8});
  EXPECT_THROW(g.Add(wide, Graph::kInput), std::invalid_argument);
  EXPECT_THROW(g.Relu(99), std::invalid_argument);
  EXPECT_THROW(g.Conv("c", wide, {.channels = 8, .stride = 0}), std::invalid_argument);
  EXPECT_THROW(g.Conv("c", wide, {.channels = 9, .groups = 3}), std::invalid_argument);
  EXPECT_THROW(g.Concat({}), std::invalid_argument);
}

TEST(Graph, ErrorsGiveTheAttributeAndItsValue) {
  const auto get_error = [](const Op& operation) -> std::string {
    try {
      Graph().Append("x", operation, {Graph::kInput});
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(get_error(op::Upsample{.kernel = 5, .stride = 2}),
            "node 1 'x' (upsample): kernel=5 must be 2 * stride or 2 * stride - 1 (stride=2)");
  EXPECT_EQ(get_error(op::Conv{.channels = 8, .stride = 0}),
            "node 1 'x' (conv): stride=0 must be from 1 to 1024");
  EXPECT_EQ(get_error(op::Add{}), "node 1 'x' (add): input_count=1 must be 2");
}

TEST(GraphJson, RoundTripsAndNeedsEveryAttribute) {
  for (const Graph& graph : {WithEveryOp(), WithTheOtherOps()}) {
    const nlohmann::json stored = GraphToJson(graph);
    EXPECT_EQ(GraphFromJson(stored), graph);
    for (int node = 1; node < graph.size(); ++node) {
      for (const auto& [key, value] : stored["nodes"][node].items()) {
        nlohmann::json damaged = stored;
        damaged["nodes"][node].erase(key);
        EXPECT_ANY_THROW(std::ignore = GraphFromJson(damaged)) << key;
      }
    }
  }
}

TEST(DilationHoles, MatchWorkedValues) {
  const struct {
    std::vector<int> rates;
    int reached, field;
  } cases[] = {
      {{1, 2, 4}, 225, 225}, {{2, 2, 2}, 49, 169}, {{1, 2, 3}, 169, 169}, {{1, 2, 9}, 441, 625}};
  for (const auto& [rates, reached, field] : cases) {
    EXPECT_EQ(CoverageOf(rates).reached, reached);
    EXPECT_EQ(CoverageOf(rates).field, field);
    Graph g;
    Value x = Graph::kInput;
    for (const int rate : rates) x = g.Relu(g.Conv("conv", x, {3, 3, 1, rate, rate}));
    g.AddOutput({x});
    EXPECT_EQ(FindDilationHoles(g).size(), reached < field ? 1 : 0);
    EXPECT_EQ(std::pow(InferGeometry(g)[x].receptive_field, 2), field);
  }
}

TEST(BilinearFilter, MatchesWorkedValues) {
  const Tensor filter = BilinearFilter(2, 4);
  EXPECT_THAT(filter.values().first(4), ::testing::ElementsAre(0.0625, 0.1875, 0.1875, 0.0625));
  EXPECT_THAT(filter.values().subspan(16, 32), ::testing::Each(0));
  EXPECT_EQ(filter.values()[48 + 5], 0.75 * 0.75);
  EXPECT_THAT(BilinearFilter(1, 3).values().subspan(3, 3), ::testing::ElementsAre(0.5, 1, 0.5));
}

TEST(ForPrediction, DropsDropoutAndAuxiliaryOutputs) {
  const Graph graph = WithEveryOp();
  const Graph pruned = ForPrediction(graph);
  EXPECT_EQ(pruned.size(), graph.size() - 3);
  EXPECT_EQ(pruned.outputs().size(), 1);
  EXPECT_EQ(InferSizes(pruned, {20, 12})[pruned.logits()], (Size{20, 12}));
}

TEST(InitialWeights, KeepsWhatIsGivenAndFollowsTheSeed) {
  const Graph graph = WithEveryOp();
  const Weights weights =
      InitialWeights(graph, 1, {{"norm.bias", Tensor({6}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_THAT(FindMismatches(Parameters(graph), weights), ::testing::IsEmpty());
  EXPECT_EQ(weights.at("norm.bias").values()[5], 6);
  const auto filter = weights.at("up.weight").values();
  EXPECT_EQ(RelativeError(InitialWeights(graph, 1).at("up.weight").values(), filter), 0);
  EXPECT_GT(RelativeError(InitialWeights(graph, 2).at("up.weight").values(), filter), 0.5);
}

}  // namespace
}  // namespace fcnseg::testing
