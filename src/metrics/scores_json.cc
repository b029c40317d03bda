#include <nlohmann/json.hpp>

#include "fcnseg/scores.h"

namespace fcnseg {

std::string ToJson(const Scores& scores) {
  using Json = nlohmann::ordered_json;
  const auto number = [](const std::optional<double>& score) {
    return score ? Json(*score) : Json();
  };
  Json classes = Json::array();
  for (const ClassScores& entry : scores.classes) {
    classes.push_back({{"name", entry.name},
                       {"iou", number(entry.iou)},
                       {"precision", number(entry.precision)},
                       {"recall", number(entry.recall)},
                       {"dice", number(entry.dice)},
                       {"pixels", entry.pixels}});
  }
  const auto& interval = scores.miou_interval;
  const Json json = {{"miou", number(scores.miou)},
                     {"pixel_accuracy", number(scores.pixel_accuracy)},
                     {"mean_accuracy", number(scores.mean_accuracy)},
                     {"fw_iou", number(scores.fw_iou)},
                     {"kappa", number(scores.kappa)},
                     {"dice", number(scores.dice)},
                     {"miou_interval", interval ? Json{interval->low, interval->high} : Json()},
                     {"classes", classes}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace fcnseg
