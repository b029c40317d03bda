#include "fcnseg/error.h"

#include <utility>

namespace fcnseg {

std::string Problem::Message() const {
  std::string text = file.empty() ? cause : file.string() + ": " + cause;
  text += '.';
  if (!remedy.empty()) text += '\n' + remedy;
  return text;
}

Error::Error(Problem problem)
    : std::runtime_error(problem.Message()), problem_(std::move(problem)) {}

}  // namespace fcnseg
