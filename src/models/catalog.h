#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fcnseg/catalog.h"
#include "graph/graph.h"
#include "models/architecture.h"
#include "models/layers.h"

namespace fcnseg {

// The heads, backbones and options, for people to read.
[[nodiscard]] Catalog DescribeCatalog();

// Each head with each backbone that fits it.
[[nodiscard]] std::vector<std::string> ArchitectureNames();
// Whether it is one of those, whatever options follow it.
[[nodiscard]] bool IsArchitectureName(std::string_view name);

// `option` is without its "+".
[[nodiscard]] bool TakesOption(std::string_view name, std::string_view option);

// Without an output stride, takes the usual one. Throws OptionError for an unknown name, or for an
// option or a stride that the model lacks.
[[nodiscard]] Architecture FindArchitecture(std::string_view name,
                                            std::optional<int> output_stride = {});

[[nodiscard]] Graph BuildGraph(const Architecture& architecture, int classes,
                               int input_channels = 3);

// The names of the layers whose shapes depend on the number of classes, in the graph's order.
[[nodiscard]] std::vector<std::string> ClassLayers(const Architecture& architecture);

}  // namespace fcnseg
