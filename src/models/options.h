#pragma once

#include <string_view>
#include <vector>

#include "fcnseg/catalog.h"
#include "models/architecture.h"
#include "models/parts.h"

// What may follow a model's name, each after a "+".
namespace fcnseg {

[[nodiscard]] std::vector<CatalogEntry> DescribeOptions();

[[nodiscard]] bool TakesOption(const Pairing& model, std::string_view option);

// `option` is in lower case. Throws OptionError if it is unknown, or not for this model.
void ApplyOption(std::string_view option, const Pairing& model, Architecture& architecture);

// Also sets the defaults that go with it.
void SetStyle(Style style, Architecture& architecture);

}  // namespace fcnseg
