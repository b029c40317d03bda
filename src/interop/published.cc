#include "interop/published.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "fcnseg/error.h"
#include "interop/import.h"
#include "modelfile/download_cache.h"
#include "models/catalog.h"

namespace fcnseg {
namespace {

namespace fs = std::filesystem;
using Rule = WorkingResolution::Rule;

struct Published {
  std::string_view name;  // A model of the catalog, and then a dash and its training data.
  std::string_view summary;
  std::string_view classes;
  WorkingResolution resolution;
  std::string_view address;
};

constexpr WorkingResolution kTorchvisionSize{Rule::kShortSide, 520};

// torchvision and mmsegmentation put the start of a file's SHA-256 in its name. PaddleSeg publishes
// no checksum, so its file is checked only by https and by fitting its model tensor for tensor.
constexpr std::array kPublished = {
    Published{"fcn-resnet50-coco", "torchvision's: VOC's 21 classes, learned on COCO", "voc",
              kTorchvisionSize,
              "https://download.pytorch.org/models/fcn_resnet50_coco-1167a1af.pth#sha256=1167a1af"},
    Published{
        "fcn-resnet101-coco", "Likewise", "voc", kTorchvisionSize,
        "https://download.pytorch.org/models/fcn_resnet101_coco-7ecb50ca.pth#sha256=7ecb50ca"},
    Published{"deeplabv3-resnet50-coco", "Likewise", "voc", kTorchvisionSize,
              "https://download.pytorch.org/models/deeplabv3_resnet50_coco-cd0a2569.pth"
              "#sha256=cd0a2569"},
    Published{"deeplabv3-resnet101-coco", "Likewise", "voc", kTorchvisionSize,
              "https://download.pytorch.org/models/deeplabv3_resnet101_coco-586e9e4e.pth"
              "#sha256=586e9e4e"},
    Published{"fcn8s-vgg16-voc",
              "Berkeley's FCN-8s: VOC's 21 classes",
              "voc",
              {Rule::kLongSide, 500, /*enlarges=*/false},
              "http://dl.caffe.berkeleyvision.org/fcn8s-heavy-pascal.caffemodel"
              "#sha1=c449ea74dd7d83751d1357d6a8c323fcf4038962"},
    Published{"fastfcn-resnet50vd-ade20k",
              "PaddleSeg's FastFCN: ADE20K's 150 classes",
              "ade20k",
              {Rule::kShortSide, 512, /*enlarges=*/false},
              "https://bj.bcebos.com/paddleseg/dygraph/ade20k/"
              "fastfcn_resnet50_os8_ade20k_480x480_120k/model.pdparams"},
    Published{"fastfcn-resnet50v1c-ade20k",
              "mmsegmentation's FastFCN: the same classes",
              "ade20k",
              {Rule::kShortSide, 512},
              "https://download.openmmlab.com/mmsegmentation/v0.5/fastfcn/"
              "fastfcn_r50-d32_jpu_enc_512x512_160k_ade20k/"
              "fastfcn_r50-d32_jpu_enc_512x512_160k_ade20k_20211008_105456-d875ce3c.pth"
              "#sha256=d875ce3c"},
    Published{"fastfcn-resnet50v1c-cityscapes",
              "mmsegmentation's FastFCN: Cityscapes' 19 classes",
              "cityscapes",
              {Rule::kShortSide, 1024},
              "https://download.openmmlab.com/mmsegmentation/v0.5/fastfcn/"
              "fastfcn_r50-d32_jpu_enc_512x1024_80k_cityscapes/"
              "fastfcn_r50-d32_jpu_enc_512x1024_80k_cityscapes_20210928_030036-78da5046.pth"
              "#sha256=78da5046"},
};

const Published* Find(std::string_view name) {
  const auto* const found = std::ranges::find(kPublished, Lowercase(name), &Published::name);
  return found == kPublished.end() ? nullptr : found;
}

Model ImportPublished(const Published& published, const fs::path& file) {
  const std::string name(published.name.substr(0, published.name.rfind('-')));
  ImportReport report;
  Model model = ImportModel(ReadCheckpoint(file), file,
                            {.model = name, .classes = std::string(published.classes)}, report);
  model.preprocessing.resolution = published.resolution;
  return model;
}

Model Download(const Published& published, const fs::path& model_file, Observer& observer) {
  const std::string address(published.address);
  const std::string remedy =
      "Check the network, any proxy and FCNSEG_MIRROR, or fetch it elsewhere and `fcnseg import` "
      "it.";
  const fs::path file = FetchCached(address, remedy, observer);
  Model model;
  try {
    model = ImportPublished(published, file);
  } catch (const Error& error) {
    // With a checksum it is the right file, and worth keeping.
    if (address.contains('#')) throw;
    fs::remove(file);
    throw Error({address, error.problem().cause, remedy});
  }
  WriteModel(model_file, model, IfExists::kReplace);
  fs::remove(file);
  return model;
}

Model OpenPublished(const Published& published, Observer& observer) {
  const fs::path file = CacheFolder() / fmt::format("{}.safetensors", published.name);
  if (fs::exists(file)) {
    try {
      return ReadModel(file);
    } catch (const Error& error) {
      observer.Warn(fmt::format("{} {}; fetching it again.", file.string(), error.problem().cause));
    }
  }
  return Download(published, file, observer);
}

}  // namespace

std::vector<CatalogEntry> DescribePublished() {
  std::vector<CatalogEntry> entries;
  entries.reserve(kPublished.size());
  for (const Published& model : kPublished) {
    entries.push_back({std::string(model.name), std::string(model.summary)});
  }
  return entries;
}

bool IsPublishedName(std::string_view name) { return Find(name) != nullptr; }

Model OpenModel(const fs::path& model, Observer& observer) {
  // A folder of that name is as likely to hold the model's predictions.
  const bool is_stored = fs::exists(fs::is_directory(model) ? model / kModelFileName : model);
  if (const Published* published = Find(model.string()); published != nullptr && !is_stored) {
    return OpenPublished(*published, observer);
  }
  if (!is_stored && IsArchitectureName(model.string())) {
    throw Error({model, "names a network, but no trained weights",
                 "Give a run folder, a model file, or a published model such as fcn-resnet50-coco. "
                 "`fcnseg info` lists those."});
  }
  return ReadModel(model);
}

}  // namespace fcnseg
