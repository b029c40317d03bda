#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/pair.h"

namespace fcnseg {

// A class that annotation files list.
struct DrawnClass {
  std::string name;
  int id = 0;  // The format's own mask value for it.
  std::optional<Rgb> color;
  bool from_model = false;  // A draft lists it, so it is a class even under a name such as "void".
};

// One way to read a folder.
struct Reading {
  std::string format;              // "mask folders", "COCO", ...
  std::vector<std::string> parts;  // The folders or files that say so.
  std::vector<Pair> pairs;
  std::vector<DrawnClass> drawn_classes;
  Findings findings;

  // Whether it found anything of its format, though perhaps only faults.
  [[nodiscard]] bool applies() const { return !pairs.empty() || !findings.errors.empty(); }
};

}  // namespace fcnseg
