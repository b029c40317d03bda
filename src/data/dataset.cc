#include "data/dataset.h"

#include "data/checks.h"
#include "data/duplicates.h"
#include "data/labels/label_inference.h"
#include "data/layout/layout.h"
#include "data/sample_format.h"

namespace fcnseg {

Dataset OpenDataset(const std::filesystem::path& data, ParallelFor& parallel, Observer& observer,
                    std::span<const std::string> only, Fingerprints fingerprints) {
  Dataset dataset{.source = data};
  Findings& findings = dataset.findings;
  const Description description = Describe(data);
  DataLayout layout = FindLayout(description, parallel, findings);
  dataset.layout = layout.summary;
  dataset.examples = Scan(std::move(layout.pairs), parallel, findings, observer, fingerprints);
  if (dataset.examples.empty()) return dataset;
  dataset.format = ChooseFormat(dataset.examples, parallel, findings);
  CheckDuplicates(dataset.examples, parallel, findings);

  try {
    dataset.labels =
        InferLabels(Survey(dataset.examples), description.labels, layout.hints, observer);
  } catch (const Error& error) {
    findings.errors.push_back(error.problem());
    return dataset;
  }
  if (!only.empty()) dataset.labels = KeepOnly(dataset.labels, only);
  ApplyLabels(dataset.examples, dataset.labels, parallel, findings);
  dataset.pixels = CountPixels(dataset.examples, dataset.labels.size());
  CheckLabels(dataset, parallel);
  return dataset;
}

}  // namespace fcnseg
