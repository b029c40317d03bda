#include "data/layout/recognition.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "data/voc_xml.h"

namespace fcnseg {
namespace {

struct Sign {
  KnownDataset dataset;
  const char* masks;  // A pattern for the whole path, in any letter case.
};

constexpr auto kSigns = std::to_array<Sign>({
    {KnownDataset::kCityscapesIds, "*_gt@(Fine|Coarse)_labelIds.png"},
    {KnownDataset::kCityscapes, "*_gt@(Fine|Coarse)_labelTrainIds.png"},
    {KnownDataset::kAde20k, "*/ADE_@(train|val)_+([0-9]).png"},
    {KnownDataset::kAde20k, "*/ADEChallengeData2016/annotations/*"},
    {KnownDataset::kContext, "*/@(Context|SegmentationClassContext)/*"},
    {KnownDataset::kVoc,
     "*/SegmentationClass?(Aug|Raw)/20@(0[7-9]|1[0-2])_[0-9][0-9][0-9][0-9][0-9][0-9].png"},
    {KnownDataset::kCamVid, "*/@(0001TP|0006R0|0016E5|Seq05VD)_*"},
    {KnownDataset::kLoveDa, "*/@(Rural|Urban)/masks_png/*"},
    {KnownDataset::kPets, "*/annotations/trimaps/*"},
});

// People put data of their own into folders named as VOC's are, so the objects must tell.
bool HasVocObjects(std::span<const Pair> pairs) {
  constexpr std::size_t kEnough = 200;
  const std::vector<std::string> names = LabelsOf(KnownDataset::kVoc).Names();
  bool any = false;
  for (const Pair& pair : pairs.first(std::min(pairs.size(), kEnough))) {
    for (const std::string& name : VocObjects(pair.image).value_or(std::vector<std::string>())) {
      if (!std::ranges::contains(names, name)) return false;
      any = true;
    }
  }
  return any;
}

}  // namespace

std::optional<KnownDataset> Recognise(std::span<const Pair> pairs) {
  constexpr std::size_t kSamples = 64;
  const std::filesystem::path here = std::filesystem::current_path();
  const auto all_match = [&](const char* pattern) {
    for (std::size_t i = 0; i < pairs.size(); i += CeilDiv(pairs.size(), kSamples)) {
      if (fnmatch(pattern, (here / pairs[i].mask).c_str(), FNM_EXTMATCH | FNM_CASEFOLD) != 0) {
        return false;
      }
    }
    return true;
  };
  for (const Sign& sign : kSigns) {
    if (all_match(sign.masks)) return sign.dataset;
  }
  if (!all_match("*/SegmentationClass?(Aug)/*")) return std::nullopt;
  const bool has_xml = VocObjects(pairs[0].image).has_value();
  const bool voc = has_xml
                       ? HasVocObjects(pairs)
                       : all_match("*/VOC20@(0[7-9]|1[0-2])/*/?(20??_)00[0-9][0-9][0-9][0-9].png");
  return voc ? std::optional(KnownDataset::kVoc) : std::nullopt;
}

}  // namespace fcnseg
