#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "modelfile/stored_tensor.h"

// Python's pickles, protocols 2 to 5, read as data. A class or a function is only a name, and a
// call is only a record of its arguments: nothing is imported or run.
namespace fcnseg {

// Objects may refer to each other in cycles.
struct Pickled {
  enum class Kind : std::uint8_t {
    kOther,       // None, a float, or what is absent.
    kInteger,     // Booleans too.
    kText,        // UTF-8.
    kBytes,       // Python 2's strings too.
    kSequence,    // A tuple, list or set.
    kDict,        // `items` holds keys and values in turn.
    kName,        // `text` names a class or a function, without its module.
    kCall,        // Of `text`. It may get a `state`, and `items` as a dict does.
    kPersistent,  // Stored outside the pickle; `arguments` say where.
  };
  Kind kind = Kind::kOther;
  std::int64_t integer = 0;
  std::string_view text;
  std::vector<const Pickled*> items;
  const Pickled* arguments = nullptr;
  const Pickled* state = nullptr;

  [[nodiscard]] bool is_string() const { return kind == Kind::kText || kind == Kind::kBytes; }
  [[nodiscard]] bool IsCallOf(std::string_view name) const {
    return kind == Kind::kCall && text == name;
  }

  // These give an object of kOther for what is not there.
  [[nodiscard]] const Pickled& operator[](std::size_t index) const;
  [[nodiscard]] const Pickled& Argument(std::size_t index) const;
  [[nodiscard]] const Pickled& State() const;
};

class Pickle {
 public:
  // Reads one pickle from the start of `bytes`, which must outlive this. Throws
  // std::invalid_argument if it is cut short, malformed, or far longer than any checkpoint's.
  explicit Pickle(Bytes bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const Pickled& root() const { return *root_; }
  [[nodiscard]] const std::deque<Pickled>& objects() const { return objects_; }
  // What follows the pickle.
  [[nodiscard]] Bytes rest() const { return rest_; }

 private:
  std::deque<Pickled> objects_;
  const Pickled* root_ = nullptr;
  Bytes rest_;
};

}  // namespace fcnseg
