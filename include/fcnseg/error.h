#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace [[gnu::visibility("default")]] fcnseg {

// Something wrong with a user's input, in the words that they are shown.
struct Problem {
  std::filesystem::path file;  // Empty if no one file is at fault.
  std::string cause;           // A clause with no full stop: "is not an image".
  std::string remedy;          // Whole sentences.

  // "file: cause.\nremedy"
  [[nodiscard]] std::string Message() const;
};

// Bad data, or a failure to read, write or compute.
class Error : public std::runtime_error {
 public:
  explicit Error(Problem problem);
  [[nodiscard]] const Problem& problem() const { return problem_; }

 private:
  Problem problem_;
};

// An option that is unknown, out of range or at odds with another.
class OptionError : public Error {
 public:
  using Error::Error;
};

}  // namespace fcnseg
