#pragma once

#include "data/dataset.h"

// Faults that no single file shows.
namespace fcnseg {

// Masks of one class, classes that a split lacks, and objects of VOC's XML that a mask lacks.
void CheckLabels(Dataset& dataset, ParallelFor& parallel);

}  // namespace fcnseg
