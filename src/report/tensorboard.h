#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace fcnseg {

// A whole TensorBoard event file with these scalars, by tag, at one step and the present time.
[[nodiscard]] std::string EventFile(std::int64_t step,
                                    const std::map<std::string, double>& scalars);

}  // namespace fcnseg
