#include "kernels/conv_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/gemm_conv.h"
#include "kernels/packed_layout.h"
#include "kernels/streamed_winograd.h"
#include "kernels/winograd_tiles.h"

namespace fcnseg::kernels {
namespace {

// A convolution as matrix products: `count` matrices of weights, each used by `rows` rows.
struct Products {
  double count = 0;
  double rows = 0;

  Products(const ConvMethod& method, const ConvShape& shape, Size output, int images = 1) {
    if (method.tile > 0) {
      count = std::pow(method.tile + shape.kernel - 1, 2);
      rows =
          static_cast<double>(WinogradTiles().LayOut(shape, output, images, method.tile).count());
    } else if (shape.transposed) {
      count = shape.taps();
      rows = static_cast<double>(output.area() * images) / std::pow(shape.stride, 2);
    } else {
      const auto taps_along = [&](int outputs) {
        const int inputs = (outputs - 1) * shape.stride + (shape.kernel - 1) * shape.dilation + 1 -
                           2 * shape.padding;
        return std::ranges::count_if(std::views::iota(0, shape.kernel), [&](int tap) {
          return TapMeetsInput(shape, tap, 0, outputs - 1, inputs);
        });
      };
      count = static_cast<double>(taps_along(output.width) * taps_along(output.height));
      rows = static_cast<double>(output.area() * images);
    }
  }
};

// Costs are in the time of a plain multiply-add. fcnseg-conv-bench shows how well they choose.
// This is that of transforming a value, and moving it out and back.
constexpr double kTransformCost = 20;

double Cost(const ConvMethod& method, const ConvShape& group, Size output) {
  const double in = group.in_channels;
  const double out = group.out_channels;
  const Products products(method, group, output);
  const double weight_cost =
      std::hypot(products.rows / SpeedOf(method.arithmetic), FetchCost(method.arithmetic));
  const double transforms =
      method.algorithm == ConvAlgorithm::kWinograd ? products.rows * (in + out) : 0;
  return products.count * (in * out * weight_cost + kTransformCost * transforms);
}

// With weights that serve one batch, and so count what it takes to make each ready.
double CostOnce(const ConvMethod& method, const ConvShape& shape, Size output, int images) {
  const double weights = static_cast<double>(shape.in_channels) * shape.out_channels;
  const Products products(method, shape, output, images);
  double rows = products.rows / SpeedOf(method.arithmetic);
  if (method.algorithm == ConvAlgorithm::kStreamedWinograd) {
    const double making = method.arithmetic == Arithmetic{} ? 14 : 22;
    rows = (HasLargeCache() ? 1.15 : 1.3) * rows +
           making * std::ceil(products.rows / kMostStreamedTiles);
  } else {
    constexpr double kCachedWeights = 2e6;
    rows += FetchCost({}) * (products.count * weights < kCachedWeights ? 1.1 : 2.5);
  }
  const double values = method.tile > 0 ? shape.in_channels + shape.out_channels : 0;
  return products.count * (weights * rows + kTransformCost * products.rows * values);
}

double FilterGradientCost(const ConvMethod& method, const ConvShape& shape, Size output,
                          int images) {
  const double weights = static_cast<double>(shape.in_channels) * shape.out_channels;
  const Products products(method, shape, output, images);
  const double finishing = method.tile == 0 ? 0 : (method.arithmetic == Arithmetic{} ? 12 : 16);
  const double values =
      (method.tile > 0 ? 2 : 0.5) * static_cast<double>(shape.in_channels + shape.out_channels);
  return products.count * (weights * (products.rows / SpeedOf(method.arithmetic) + finishing) +
                           kTransformCost * products.rows * values);
}

}  // namespace

std::vector<ConvMethod> MethodsFor(const ConvShape& shape, Precision precision) {
  const ConvShape group = shape.OneGroup();
  const int in = group.in_channels;
  const int out = group.out_channels;
  if (in == 1 && out == 1 && shape.kernel == 3 && !shape.transposed &&
      shape.groups % kLineFloats == 0) {
    return {{ConvAlgorithm::kDepthwise}};
  }
  if (shape.transposed)
    return {{.arithmetic = ChooseArithmetic(precision, in, shape.taps() * out)}};

  std::vector<ConvMethod> methods = {
      {.arithmetic = ChooseArithmetic(precision, shape.taps() * in, out)}};
  if (shape.kernel < 3 || shape.stride > 1 || in % kLineFloats != 0 || out % kLineFloats != 0) {
    return methods;
  }
  for (const int side : kWinogradSides) {
    if (side <= shape.kernel) continue;
    methods.push_back(
        {ConvAlgorithm::kWinograd, side - shape.kernel + 1, ChooseArithmetic(precision, in, out)});
  }
  return methods;
}

ConvMethod ChooseMethod(const ConvShape& shape, Size output, Precision precision) {
  return std::ranges::min(MethodsFor(shape, precision), {}, [&](const ConvMethod& method) {
    return Cost(method, shape.OneGroup(), output);
  });
}

std::vector<ConvMethod> TrainingMethodsFor(const ConvShape& shape, Precision precision) {
  std::vector<ConvMethod> methods = MethodsFor(shape, precision);
  for (const ConvMethod& method : MethodsFor(shape, precision)) {
    if (method.tile == 0) continue;
    methods.push_back({ConvAlgorithm::kStreamedWinograd, method.tile, method.arithmetic});
    if (method.arithmetic == Arithmetic{}) continue;
    methods.push_back({ConvAlgorithm::kStreamedWinograd, method.tile});
  }
  return methods;
}

ConvMethod ChooseTrainingMethod(const ConvShape& shape, Size output, int images,
                                Precision precision) {
  return std::ranges::min(TrainingMethodsFor(shape, precision), {}, [&](const ConvMethod& method) {
    return CostOnce(method, shape, output, images);
  });
}

std::vector<ConvMethod> FilterGradientMethodsFor(const ConvShape& shape, Size output, int images,
                                                 Precision precision) {
  std::vector<ConvMethod> methods = MethodsFor(shape, precision);
  for (ConvMethod& method : methods) {
    // These products are as deep as there are pixels or tiles, and both their sides are scaled.
    const double depth = std::min<double>(Products(method, shape, output, images).rows, 1e6);
    const int columns = shape.in_channels * (method.tile > 0 ? 1 : shape.taps());
    method.arithmetic =
        ChooseArithmetic(precision, static_cast<int>(depth), std::min(columns, shape.out_channels));
  }
  return methods;
}

ConvMethod ChooseFilterGradientMethod(const ConvShape& shape, Size output, int images,
                                      Precision precision) {
  return std::ranges::min(
      FilterGradientMethodsFor(shape, output, images, precision), {},
      [&](const ConvMethod& method) { return FilterGradientCost(method, shape, output, images); });
}

double CountMultiplyAdds(const ConvMethod& method, const ConvShape& shape, Size output) {
  const Products products(method, shape, output);
  return products.count * products.rows * shape.in_channels * shape.OneGroup().out_channels;
}

std::string NameOf(const ConvMethod& method) {
  if (method.algorithm == ConvAlgorithm::kDepthwise) return "depthwise";
  const std::string algorithm =
      method.algorithm == ConvAlgorithm::kGemm ? "GEMM" : fmt::format("F({0}x{0})", method.tile);
  return (method.algorithm == ConvAlgorithm::kStreamedWinograd ? "streamed " : "") + algorithm +
         (method.arithmetic.integer ? " int16" : "");
}

}  // namespace fcnseg::kernels
