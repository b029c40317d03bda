#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "models/context_heads.h"
#include "models/resnet.h"

// The one list of heads, and the one of backbones.
namespace fcnseg {

struct Head {
  enum class Kind : std::uint8_t { kUnet, kSkips, kDeconv, kFusion, kDilated, kJpu };
  std::string_view name;
  std::string_view summary;
  Kind kind = Kind::kUnet;
  Context context = Context::kFcn;  // For kDilated and kJpu.
  int finest_stride = 0;            // For kSkips.

  [[nodiscard]] bool has_context() const { return kind == Kind::kDilated || kind == Kind::kJpu; }
};

struct Backbone {
  enum class Kind : std::uint8_t { kResNet, kVgg16, kVgg19, kAlexNet, kGoogLeNet };
  std::string_view name;
  std::string_view pretrained;
  Kind kind = Kind::kResNet;
  ResNetLayout layout;

  [[nodiscard]] bool is_vgg() const { return kind == Kind::kVgg16 || kind == Kind::kVgg19; }
};

inline constexpr std::array kHeads = {
    Head{"unet", "Upsamples, joins a stage and convolves, four times", Head::Kind::kUnet},
    Head{"fcn32s", "The original FCN: the last stage's scores", Head::Kind::kSkips, {}, 32},
    Head{"fcn16s", "Adds the scores at stride 16", Head::Kind::kSkips, {}, 16},
    Head{"fcn8s", "Adds those at stride 8", Head::Kind::kSkips, {}, 8},
    Head{"fcn4s", "Adds those at stride 4", Head::Kind::kSkips, {}, 4},
    Head{"deconv", "Five learned transposed convolutions", Head::Kind::kDeconv},
    Head{"fusion", "FCN.tensorflow's sums of features", Head::Kind::kFusion},
    Head{"fcn", "torchvision's FCN, dilated", Head::Kind::kDilated, Context::kFcn},
    Head{"deeplabv3", "DeepLabV3's ASPP, dilated", Head::Kind::kDilated, Context::kAspp},
    Head{"pspnet", "PSPNet's pyramid pooling, dilated", Head::Kind::kDilated, Context::kPsp},
    Head{"encnet", "EncNet's context encoding, dilated", Head::Kind::kDilated, Context::kEnc},
    Head{"fastfcn", "FastFCN: JPU, then EncNet", Head::Kind::kJpu, Context::kEnc},
    Head{"jpu-fcn", "JPU, then FCN", Head::Kind::kJpu, Context::kFcn},
    Head{"jpu-psp", "JPU, then pyramid pooling", Head::Kind::kJpu, Context::kPsp},
    Head{"jpu-aspp", "JPU, then ASPP", Head::Kind::kJpu, Context::kAspp},
};

[[nodiscard]] constexpr Backbone DeepResNet(std::string_view name, std::string_view pretrained,
                                            int third_depth, ResNetKind kind) {
  return {name, pretrained, Backbone::Kind::kResNet, {true, {3, 4, third_depth, 3}, kind}};
}

inline constexpr std::array kBackbones = {
    Backbone{"resnet18",
             "timm/resnet18.tv_in1k@bbd144b3e5565108aad885f145491d11bc6ce807"
             "#sha256=694f673df6520a3158624e8a89af086f59923ee4cd7436fe5bc3bc71d295ad81",
             Backbone::Kind::kResNet,
             {false, {2, 2, 2, 2}}},
    Backbone{"resnet34",
             "timm/resnet34.tv_in1k@1b7b21cca82ff974d341713f777bf740c2db38c4"
             "#sha256=0bb82595a564991a9d424708b33f5d843f5aaed7f6c0886ff10849ff97022235",
             Backbone::Kind::kResNet,
             {false, {3, 4, 6, 3}}},
    DeepResNet("resnet50",
               "timm/resnet50.tv_in1k@78f3ecfdb38e06d9b8397f662e7ab8fee96026fa"
               "#sha256=5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888",
               6, ResNetKind::kPlain),
    DeepResNet("resnet101", "timm/resnet101.tv_in1k", 23, ResNetKind::kPlain),
    DeepResNet("resnet50vd",
               "timm/resnet50d.ra2_in1k@ea1a9b5ed97c7ca1b1401a81bbf9a19c9044797b"
               "#sha256=9c170e1af55e7ca051be5f147e86b7ddcf2e9ec2b4836ffe85e0bb940ec62827",
               6, ResNetKind::kVd),
    DeepResNet("resnet101vd", "timm/resnet101d.ra2_in1k", 23, ResNetKind::kVd),
    DeepResNet("resnet50v1c", "timm/resnet50c.gluon_in1k", 6, ResNetKind::kV1c),
    DeepResNet("resnet101v1c", "timm/resnet101c.gluon_in1k", 23, ResNetKind::kV1c),
    DeepResNet("resnet50v1s", "timm/resnet50s.gluon_in1k", 6, ResNetKind::kV1s),
    DeepResNet("resnet101v1s", "timm/resnet101s.gluon_in1k", 23, ResNetKind::kV1s),
    Backbone{"vgg16",
             "timm/vgg16.tv_in1k@b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
             "#sha256=57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
             Backbone::Kind::kVgg16},
    Backbone{"vgg19",
             "timm/vgg19.tv_in1k@6ee3e2c532177d3b28c99c0eb12b069f160879c7"
             "#sha256=11aea017b543ff59233749d8f1cf544cda749378f5790d2fedab841fb86b7669",
             Backbone::Kind::kVgg19},
    Backbone{"alexnet",
             "http://dl.caffe.berkeleyvision.org/bvlc_reference_caffenet.caffemodel"
             "#sha1=4c8d77deb20ea792f84eb5e6d0a11ca0a8660a46",
             Backbone::Kind::kAlexNet},
    Backbone{"googlenet",
             "http://dl.caffe.berkeleyvision.org/bvlc_googlenet.caffemodel"
             "#sha1=405fc5acd08a3bb12de8ee5e23a96bec22f08204",
             Backbone::Kind::kGoogLeNet},
};

// A head on a backbone.
struct Pairing {
  const Head* head = nullptr;
  const Backbone* backbone = nullptr;

  [[nodiscard]] bool on_resnet() const { return backbone->kind == Backbone::Kind::kResNet; }
  [[nodiscard]] bool is_original_fcn() const {
    return head->kind == Head::Kind::kSkips && !on_resnet();
  }
  // Only ResNets dilate, and only the original FCN crops away a padded image's border.
  [[nodiscard]] bool fits() const {
    if (head->kind == Head::Kind::kFusion) return backbone->is_vgg();
    return on_resnet() || is_original_fcn() || (backbone->is_vgg() && !head->has_context());
  }
};

}  // namespace fcnseg
