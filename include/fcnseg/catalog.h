#pragma once

#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] fcnseg {

struct CatalogEntry {
  std::string name;
  std::string summary;
};

// A model's name is "<head>-<backbone>", followed by any options.
struct Catalog {
  std::vector<CatalogEntry> heads;
  std::vector<CatalogEntry> backbones;  // The summary is where its pretrained weights come from.
  std::vector<CatalogEntry> options;
  std::vector<std::string> models;      // Each head with each backbone that fits it.
  std::vector<CatalogEntry> published;  // Trained models, which are downloaded by name.
};

[[nodiscard]] Catalog ListModels();

}  // namespace fcnseg
