#pragma once

#include <cstdint>

#include "schema/label_table.h"

namespace fcnseg {

// Public data sets whose masks need no class list. Those that are published in two numberings have
// an entry for each, with the same classes.
enum class KnownDataset : std::uint8_t {
  kVoc,            // PASCAL VOC: 21 classes; 255 is void.
  kAde20k,         // The scene parsing benchmark: 150 classes, stored from 1; 0 is void.
  kCityscapes,     // 19 classes by trainId; 255 is void.
  kContext,        // Pascal Context: background and 59 classes, numbered from 0.
  kCityscapesIds,  // By labelId; those that the benchmark does not score are void.
  kContextIds,     // By the ids of all 459 categories; those outside the 59 are background.
  kCamVid,         // SegNet's 11 classes; 11 is void.
  kLoveDa,         // 7 classes, stored from 1; 0 is no data.
  kPets,           // Oxford-IIIT Pet's trimaps: background, pet and the border between them.
};

// "PASCAL VOC", and so on.
[[nodiscard]] std::string TitleOf(KnownDataset dataset);

[[nodiscard]] LabelTable LabelsOf(KnownDataset dataset);

}  // namespace fcnseg
