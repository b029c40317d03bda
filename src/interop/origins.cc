#include "interop/origins.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "fcnseg/error.h"
#include "models/layers.h"

namespace fcnseg {
namespace {

using Renames = std::vector<Rename>;
using Rule = WorkingResolution::Rule;
using enum KnownDataset;

// For projects that resize nothing: a camera's photo still comes down to about their data's size.
constexpr WorkingResolution kUnresized{Rule::kShortSide, 1024, /*enlarges=*/false};

Renames operator+(Renames first, const Renames& second) {
  first.append_range(second);
  return first;
}

Renames PaddleBackbone() {
  return {
      {"conv1.0$", "conv1_1._conv$"},
      {"conv1.1$", "conv1_1._batch_norm$"},
      {"conv1.3$", "conv1_2._conv$"},
      {"conv1.4$", "conv1_2._batch_norm$"},
      {"conv1.6$", "conv1_3._conv$"},
      {"conv1.7$", "conv1_3._batch_norm$"},
      {"layer1.", "bb_0_"},
      {"layer2.", "bb_1_"},
      {"layer3.", "bb_2_"},
      {"layer4.", "bb_3_"},
      {".conv1$", ".conv0._conv$"},
      {".bn1$", ".conv0._batch_norm$"},
      {".conv2$", ".conv1._conv$"},
      {".bn2$", ".conv1._batch_norm$"},
      {".conv3$", ".conv2._conv$"},
      {".bn3$", ".conv2._batch_norm$"},
      {"downsample.0$", "short._conv$"},
      {"downsample.1$", "short._batch_norm$"},
      {"$running_mean", "$_mean"},
      {"$running_var", "$_variance"},
  };
}

// mmsegmentation's names, which PaddleSeg took over.
Renames EncModule() {
  return {
      {"enc.lateral", "enc.lateral_convs."},
      {"enc.project", "enc.enc_module.encoding_project"},
      {"enc.codes", "enc.enc_module.encoding.0"},
      {"enc.norm", "enc.enc_module.encoding.1"},
      {"enc.gate", "enc.enc_module.fc.0"},
      {"enc.presence", "enc.se_layer"},
  };
}

Origin Torchvision() {
  return {.name = "torchvision",
          .sign = "classifier.",
          .heads = {"fcn", "deeplabv3"},
          .backbones = {"resnet18", "resnet34", "resnet50", "resnet101"},
          .naming = {.renames = {{"aspp.branch", "classifier.0.convs."},
                                 {"aspp.pooled.0", "classifier.0.convs.4.1"},
                                 {"aspp.pooled.1", "classifier.0.convs.4.2"},
                                 {"aspp.project", "classifier.0.project"},
                                 {"aspp.bottleneck.0", "classifier.1"},
                                 {"aspp.bottleneck.1", "classifier.2"},
                                 {"aspp.score", "classifier.4"}}},
          .unused = {"backbone.fc."},
          .preprocessing = {.resolution = {Rule::kShortSide, 520}},
          .datasets = {kVoc}};
}

Origin Berkeley() {
  return {.name = "the Berkeley FCNs",
          .is_caffe = true,
          .heads = {"fcn32s", "fcn16s", "fcn8s", "fcn4s"},
          .backbones = {"vgg16", "vgg19", "alexnet", "googlenet"},
          .naming = {.renames = {{"^backbone.", "^"}}},
          .preprocessing = NamedNormalisation("caffe", kUnresized),
          .datasets = {kVoc}};
}

Origin PytorchFcn() {
  Origin origin = Berkeley();
  origin.name = "pytorch-fcn";
  origin.sign = "conv";
  origin.is_caffe = false;
  origin.option = "drop2d";
  return origin;
}

Origin FloorModeFcn() {
  return {.name = "the floor-mode FCN",
          .sign = "conv",
          .heads = {"fcn32s", "fcn8s"},
          .backbones = {"vgg16"},
          .option = "floor",
          .naming = {.renames = {{"^backbone.", "^"},
                                 {"^fc", "^conv"},
                                 {"^score_fr$", "^score$"},
                                 {"^upscore$", "^upsample$"},
                                 {"^upscore2$", "^upsample_2x$"},
                                 {"^upscore_pool4$", "^upsample_2x$"},
                                 {"^upscore8$", "^upsample_8x$"}}},
          .preprocessing = {.resolution = kUnresized},
          .datasets = {kVoc}};
}

Origin ResNetDecoder() {
  return {.name = "the ResNet-34 FCN-8s",
          .sign = "stage",
          .heads = {"deconv"},
          .backbones = {"resnet34", "resnet18"},
          .naming = {.renames = {{"^backbone.conv1", "^stage1.0"},
                                 {"^backbone.bn1", "^stage1.1"},
                                 {"^backbone.layer1", "^stage1.4"},
                                 {"^backbone.layer2", "^stage1.5"},
                                 {"^backbone.layer3", "^stage2"},
                                 {"^backbone.layer4", "^stage3"}}},
          .preprocessing = {.resolution = {Rule::kLongSide, 320}}};
}

Origin FcnTensorFlow() {
  Renames renames;
  for (const char* number : {"6", "7", "8", "_t1", "_t2", "_t3"}) {
    const std::string layer =
        number[0] == '_' ? fmt::format("^deconv{}", number[2]) : fmt::format("^conv{}", number);
    renames.push_back({layer + "$weight", fmt::format("^W{}", number)});
    renames.push_back({layer + "$bias", fmt::format("^b{}", number)});
  }
  return {.name = "FCN.tensorflow",
          .sign = "inference/",
          .heads = {"fusion"},
          .backbones = {"vgg19"},
          .naming = {.renames = renames + Renames{{"^backbone.", "^"},
                                                  {"$weight", "_w"},
                                                  {"$bias", "_b"},
                                                  {"^", "^inference/"}}},
          .layout = Layout::kTensorFlow,
          .unused = {"inference/conv5_4"},
          .preprocessing = {.resolution = {Rule::kLongSide, 224},
                            .mean = {123.68F, 116.779F, 103.939F},
                            .deviation = {1, 1, 1}}};
}

Origin FastFcn() {
  return {.name = "the original FastFCN",
          .sign = "pretrained.",
          .heads = {"fastfcn", "jpu-fcn", "jpu-psp", "jpu-aspp", "encnet", "fcn", "pspnet",
                    "deeplabv3"},
          .backbones = {"resnet50v1s", "resnet101v1s"},
          .option = "original",
          .naming = {.renames = {{"backbone.conv1.7", "backbone.bn1"},
                                 {"^backbone", "^pretrained"},
                                 {".depthwise.0", ".0.conv1"},
                                 {".depthwise.1", ".0.bn"},
                                 {".pointwise.0", ".0.pointwise"},
                                 {".pointwise.1", ".1"},
                                 {"^aux_classifier", "^auxlayer.conv5"},
                                 {"^classifier", "^head.conv5"},
                                 {"^aspp.branch", "^head.aspp.b"},
                                 {"^aspp.pooled.0", "^head.aspp.b4.gap.1"},
                                 {"^aspp.pooled.1", "^head.aspp.b4.gap.2"},
                                 {"^aspp.project", "^head.aspp.project"},
                                 {"^aspp.bottleneck", "^head.block"},
                                 {"^aspp.score", "^head.block.4"},
                                 {"^psp.pool6", "^psp.pool4"},
                                 {"^psp.pool", "^head.conv5.0.conv"},
                                 {"^psp.bottleneck.0", "^head.conv5.1"},
                                 {"^psp.bottleneck.1", "^head.conv5.2"},
                                 {"^psp.score", "^head.conv5.5"},
                                 {"^enc.bottleneck", "^head.conv5"},
                                 {"^enc.lateral", "^head.connect."},
                                 {"^enc.fusion", "^head.fusion"},
                                 {"^enc.project", "^head.encmodule.encoding"},
                                 {"^enc.codes", "^head.encmodule.encoding.3"},
                                 {"^enc.norm", "^head.encmodule.encoding.4"},
                                 {"^enc.gate", "^head.encmodule.fc.0"},
                                 {"^enc.presence", "^head.encmodule.selayer"},
                                 {"^enc.score", "^head.conv6.1"}}},
          .unused = {"pretrained.fc."},
          .preprocessing = {.resolution = {Rule::kLongSide, 520}},
          .datasets = {kVoc, kAde20k, kCityscapes}};
}

Origin PaddleSeg() {
  const Renames head = {{"^jpu.", "^jpu_layer."},
                        {".depthwise.", ".depthwise_conv."},
                        {".pointwise.", ".piontwise_conv."},  // Sic.
                        {"^aux_classifier.4", "^fcn_head.conv"},
                        {"^aux_classifier", "^fcn_head.conv_bn_relu"},
                        {"^enc.score", "^cls_seg"},
                        {"^enc.", "^"}};
  return {.name = "PaddleSeg",
          .sign = "backbone.bb_",
          .heads = {"fastfcn", "encnet"},
          .backbones = {"resnet50vd", "resnet101vd"},
          .naming = {"._conv", "._batch_norm", PaddleBackbone() + EncModule() + head},
          .layout = Layout::kPaddle,
          .preprocessing = NamedNormalisation("paddleseg", kUnresized),
          .datasets = {kVoc, kAde20k, kCityscapes}};
}

Origin Mmsegmentation() {
  const Renames rest = {{"^backbone.conv1.", "^backbone.stem."},
                        {"^jpu.conv3", "^neck.conv_layers.0.0"},
                        {"^jpu.conv4", "^neck.conv_layers.1.0"},
                        {"^jpu.conv5", "^neck.conv_layers.2.0"},
                        {"^jpu.dilation1", "^neck.dilation_layers.0.0"},
                        {"^jpu.dilation2", "^neck.dilation_layers.1.0"},
                        {"^jpu.dilation3", "^neck.dilation_layers.2.0"},
                        {"^jpu.dilation4", "^neck.dilation_layers.3.0"},
                        {".depthwise.", ".depthwise_conv."},
                        {".pointwise.", ".pointwise_conv."},
                        {"^aux_classifier.4", "^auxiliary_head.conv_seg"},
                        {"^aux_classifier", "^auxiliary_head.convs.0"},
                        {"^classifier.4", "^decode_head.conv_seg"},
                        {"^classifier.second", "^decode_head.convs.1"},
                        {"^classifier.joined", "^decode_head.conv_cat"},
                        {"^classifier", "^decode_head.convs.0"},
                        {".branch", ".aspp_modules."},
                        {".pooled.", ".image_pool.1."},
                        {".pool1.", ".psp_modules.0.1."},
                        {".pool2.", ".psp_modules.1.1."},
                        {".pool3.", ".psp_modules.2.1."},
                        {".pool6.", ".psp_modules.3.1."},
                        {".score$", ".conv_seg$"},
                        {"^aspp.", "^decode_head."},
                        {"^psp.", "^decode_head."},
                        {"^enc.", "^decode_head."}};
  return {.name = "mmsegmentation",
          .sign = "decode_head.",
          .heads = FastFcn().heads,
          .backbones = {"resnet50v1c", "resnet101v1c", "resnet50", "resnet101"},
          .option = "mmseg",
          .naming = {".conv", ".bn", EncModule() + rest},
          .preprocessing = {.resolution = {Rule::kShortSide, 512}},
          .datasets = {kVoc, kAde20k, kCityscapes},
          .threshold = 0.3};
}

// PyTorch numbers VGG's layers in a row, with the ReLUs and pools between them.
ClassifierOrigin NumberedVgg(int layers_per_late_group, const char* fc6, const char* fc7) {
  Renames renames = {{"^fc6$", fmt::format("^{}$", fc6)}, {"^fc7$", fmt::format("^{}$", fc7)}};
  for (int group = 1, number = 0; group <= 5; ++group, ++number) {
    for (int layer = 1; layer <= (group <= 2 ? 2 : layers_per_late_group); ++layer, number += 2) {
      renames.push_back(
          {fmt::format("^conv{}_{}$", group, layer), fmt::format("^features.{}$", number)});
    }
  }
  return {.naming = {.renames = renames}};
}

}  // namespace

std::string Naming::Of(std::string_view layer, std::string_view tensor) const {
  std::string name = fmt::format("^{}${}", layer, tensor);
  const auto replace = [&](std::string_view from, std::string_view to) {
    if (const std::size_t at = name.find(from); at != std::string::npos) {
      name.replace(at, from.size(), to);
    }
  };
  if (!layer.starts_with(kBackbonePrefix)) {
    replace(".0$", std::string(conv) + "$");
    replace(".1$", std::string(norm) + "$");
  }
  for (const auto& [from, to] : renames) replace(from, to);
  replace("$", ".");
  return name.substr(1);
}

std::span<const Origin> Origins() {
  static const std::array kOrigins = {
      Torchvision(),
      Berkeley(),
      PytorchFcn(),
      FloorModeFcn(),
      ResNetDecoder(),
      FcnTensorFlow(),
      FastFcn(),
      PaddleSeg(),
      Mmsegmentation(),
      Origin{.name = "fcnseg's own names", .preprocessing = {.resolution = kUnresized}}};
  return kOrigins;
}

std::span<const ClassifierOrigin> ClassifierOrigins() {
  const auto named = [](Renames renames) {
    return ClassifierOrigin{{.renames = std::move(renames)}};
  };
  static const std::array kOrigins = {
      named({}),                      // torchvision's and timm's ResNets, Caffe's nets, and ours.
      named({{"^conv1.7", "^bn1"}}),  // timm's deep stems.
      named({{"^conv1.7", "^bn1"},
             {"downsample.1", "downsample.2"},
             {"downsample.0", "downsample.1"}}),  // Its ResNet-D.
      named({{"^conv1.", "^stem."}}),             // mmsegmentation's.
      ClassifierOrigin{{.renames = PaddleBackbone()}, NamedNormalisation("paddleseg")},
      NumberedVgg(3, "pre_logits.fc1", "pre_logits.fc2"),  // timm's.
      NumberedVgg(4, "pre_logits.fc1", "pre_logits.fc2"),
      NumberedVgg(3, "classifier.0", "classifier.3"),  // torchvision's.
      NumberedVgg(4, "classifier.0", "classifier.3"),
  };
  return kOrigins;
}

Preprocessing NamedNormalisation(std::string_view name, WorkingResolution resolution) {
  const std::string lower = Lowercase(name);
  if (lower == "imagenet") return {.resolution = resolution};
  if (lower == "caffe") {
    return {.resolution = resolution,
            .channel_order = {2, 1, 0},
            .mean = {104.00699F, 116.66877F, 122.67892F},
            .deviation = {1, 1, 1}};
  }
  if (lower == "paddleseg") {
    return {.resolution = resolution,
            .mean = std::vector(3, 127.5F),
            .deviation = std::vector(3, 127.5F)};
  }
  throw OptionError({.cause = fmt::format("there is no normalisation '{}'", name),
                     .remedy = "Choose imagenet, caffe or paddleseg."});
}

}  // namespace fcnseg
