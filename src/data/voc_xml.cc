#include "data/voc_xml.h"

#include <pugixml.hpp>

#include "base/text.h"

namespace fcnseg {

std::filesystem::path VocXmlOf(const std::filesystem::path& image) {
  return image.parent_path().parent_path() / "Annotations" / (image.stem().string() + ".xml");
}

std::optional<std::vector<std::string>> VocObjects(const std::filesystem::path& image) {
  const std::filesystem::path file = VocXmlOf(image);
  pugi::xml_document document;
  if (!std::filesystem::is_regular_file(file) || !document.load_file(file.c_str())) {
    return std::nullopt;
  }
  std::vector<std::string> names;
  for (const pugi::xml_node object : document.child("annotation").children("object")) {
    if (!object.child("difficult").text().as_bool()) {
      names.emplace_back(Trim(object.child_value("name")));
    }
  }
  return names;
}

}  // namespace fcnseg
