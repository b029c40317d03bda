#include "schema/paddle_settings.h"
#include "schema/settings_file.h"
#include "support.h"

namespace fcnseg::testing {
namespace {

using ::testing::IsSupersetOf;

constexpr std::string_view kBase = R"(batch_size: 2
iters: 1000
train_dataset:
  type: ADE20K
  transforms:
    - {type: RandomPaddingCrop, crop_size: [64, 48]}
    - type: Normalize
val_dataset:
  type: ADE20K
  transforms: [{type: Normalize}]
model:
  type: FastFCN
  backbone: {type: ResNet50_vd, pretrained: first.tar.gz}
optimizer: {type: sgd, momentum: 0.8, weight_decay: 4.0e-5}
lr_scheduler: {type: PolynomialDecay, learning_rate: 0.01}
loss:
  types: [{type: CrossEntropyLoss}, {type: CrossEntropyLoss}, {type: SECrossEntropyLoss}]
  coef: [1, 0.4, 0.2]
)";

SettingTexts Read(const std::string& text) {
  const TemporaryFolder folder;
  std::ignore = folder.Write("base.yml", kBase);
  return ToTexts(ReadPaddleSettings(folder.Write("top.yml", "_base_: base.yml\n" + text)).settings);
}

TEST(PaddleSettings, TakePaddleSegsDefaultsAndNoneOfOurs) {
  EXPECT_THAT(Read(""), IsSupersetOf(SettingTexts{{"model", "fastfcn-resnet50vd+no-laterals"},
                                                  {"output_stride", "8"},
                                                  {"weights", "first.tar.gz"},
                                                  {"batch", "2"},
                                                  {"crop", "64x48"},
                                                  {"scale", "1"},
                                                  {"mean", "127.5,127.5,127.5"},
                                                  {"momentum", "0.8"},
                                                  {"decay_on", "all"},
                                                  {"power", "0.9"},
                                                  {"end_lr", "0"},
                                                  {"warmup", "0"},
                                                  {"backbone_lr_factor", "1"},
                                                  {"class_weights", "none"},
                                                  {"dice", "0"},
                                                  {"freeze", "0"},
                                                  {"loss_weights", "1,0.4,0.2"}}));
}

TEST(PaddleSettings, MergeAsPaddleSegDoes) {
  const struct {
    const char* name;
    const char* text;
    SettingTexts expected;
  } cases[] = {
      {"maps merge",
       "model: {backbone: {output_stride: 16}}",
       {{"output_stride", "16"}, {"weights", "first.tar.gz"}}},
      {"null replaces", "model: {backbone: {pretrained: Null}}", {{"weights", "none"}}},
      {"a map may not inherit",
       "optimizer: {_inherited_: False, type: sgd}",
       {{"momentum", "0.9"}, {"weight_decay", "0"}}},
      {"lists replace",
       "train_dataset: {transforms: [{type: Normalize}]}",
       {{"augment", "none"}, {"whole_images", "true"}}},
      {"a lone type is repeated",
       "model: {use_se_loss: False}\n"
       "loss: {types: [{type: OhemCrossEntropyLoss, min_kept: 9}], coef: [1, 2]}",
       {{"ohem_threshold", "0.7"}, {"ohem_min_kept", "9"}, {"loss_weights", "1,2"}}},
      {"warm-up",
       "lr_scheduler: {warmup_iters: 100, warmup_start_lr: 0.005}",
       {{"warmup_iters", "100"}, {"warmup_start", "0.5"}}},
      {"validation's size",
       "val_dataset: {transforms: [{type: ResizeByShort, short_size: 96}, {type: Normalize}]}",
       {{"short_side", "96"}}},
  };
  for (const auto& c : cases) EXPECT_THAT(Read(c.text), IsSupersetOf(c.expected)) << c.name;
}

TEST(PaddleSettings, RefuseWhatIsUnsupportedWithItsFileAndLine) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"model: {type: OCRNet}", "top.yml: line 2: model.type 'OCRNet' is not supported"},
           {"model: {num_codes: 16}", "model.num_codes '16' is not supported"},
           {"optimizer: {type: AdamW}", "base.yml: line 14: unknown key 'momentum'"},
           {"optimizer:\n  momentun: 1",
            "line 3: unknown key 'momentun'.\nDid you mean 'momentum'?"},
           {"lr_scheduler: {type: StepDecay}", "'StepDecay' is not supported"},
           {"lr_scheduler: {decay_steps: 5}", "decay_steps '5' is not supported"},
           {"train_dataset: {transforms: [{type: RandomAffine}]}", "'RandomAffine' is not supp"},
           {"train_dataset: {transforms: []}", "normalised otherwise"},
           {"val_dataset: {transforms: [{type: Padding}, {type: Normalize}]}", "Padding is not"},
           {"loss: {types: [{type: DiceLoss}]}", "'DiceLoss' is not supported"},
           {"loss: {coef: [1]}", "the model has 3 outputs"},
           {"batch_size: 0", "line 2: batch cannot be 0"},
           {"distill_loss: {}", "unknown key 'distill_loss'"}}) {
    EXPECT_THAT([&] { return Read(text); }, FailsWith(message));
  }
}

TEST(PaddleSettings, RefuseBasesInACircle) {
  const TemporaryFolder folder;
  EXPECT_THAT(
      [&] { return ReadPaddleSettings(folder.Write("a.yml", std::string("_base_: a.yml"))); },
      FailsWith("circle"));
}

}  // namespace
}  // namespace fcnseg::testing
