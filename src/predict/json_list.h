#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "base/atomic_file.h"

namespace fcnseg {

// Writes `head` with one more key, whose list has an item on each line and is never held whole.
class JsonList {
 public:
  JsonList(const nlohmann::ordered_json& head, std::string_view key, AtomicFile& file)
      : text_(Dump(head)), file_(file) {
    text_.back() = ',';
    text_ += fmt::format("\"{}\":[", key);
  }

  void Add(const nlohmann::ordered_json& item) {
    constexpr std::size_t kBufferBytes = 1 << 20;
    text_ += std::exchange(separator_, ",\n") + Dump(item);
    if (text_.size() > kBufferBytes) file_.Write(std::exchange(text_, {}));
  }

  void Close() { file_.Write(text_ + "\n]}\n"); }

 private:
  static std::string Dump(const nlohmann::ordered_json& json) {
    return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  }

  std::string text_;
  const char* separator_ = "\n";
  AtomicFile& file_;
};

}  // namespace fcnseg
