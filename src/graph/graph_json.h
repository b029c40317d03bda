#pragma once

#include <nlohmann/json_fwd.hpp>

#include "graph/graph.h"

namespace fcnseg {

// As in "conv_transpose".
[[nodiscard]] std::string OpName(const Op& operation);

// The graph as model files store it, with every attribute explicit.
[[nodiscard]] nlohmann::json GraphToJson(const Graph& graph);

// Throws a std::exception that names the fault if `json` is not a sound graph.
[[nodiscard]] Graph GraphFromJson(const nlohmann::json& json);

}  // namespace fcnseg
