#pragma once

#include "torch/train/checkpoint.h"

// What may and may not differ when a run goes on.
namespace fcnseg {

// The run's own request, with the data's new place if `asked` has one. Throws OptionError if it has
// another value for a setting, but for `accumulate` and `precision`, which suit a machine.
[[nodiscard]] Request ResumedRequest(const Request& own, const Request& asked);

// The partition that the run began with. Throws Error, with what changed, unless the data trains as
// it did.
[[nodiscard]] Partition ResumePartition(const SavedRun& checkpoint, const Dataset& dataset,
                                        const Recipe& recipe, Observer& observer);

// Says where the run goes on from, and warns if it will not end as an unbroken one would.
void AnnounceResumption(const SavedRun& checkpoint, const TrainSettings& settings,
                        const Platform& platform, Observer& observer);

}  // namespace fcnseg
