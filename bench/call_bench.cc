// Prints the median milliseconds of Segmenter::Predict, as a program that links the library calls
// it: fcnseg-call-bench MODEL WIDTH HEIGHT RUNS

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/numeric.h"
#include "base/random.h"
#include "fcnseg/segmenter.h"

int main(int argc, char** argv) try {
  constexpr int kPackingRuns = 2;
  const std::vector<std::string> words(argv, argv + argc);
  const fcnseg::Segmenter model(words.at(1));
  const fcnseg::Size size{std::stoi(words.at(2)), std::stoi(words.at(3))};
  std::vector<std::uint8_t> pixels(3 * size.area());
  fcnseg::Random random(0, fcnseg::Purpose::kSynthetic);
  for (std::uint8_t& sample : pixels) sample = static_cast<std::uint8_t>(random.Bits());

  std::vector<double> times;
  for (int run = -kPackingRuns; run < std::stoi(words.at(4)); ++run) {
    const fcnseg::Stopwatch watch;
    std::ignore = model.Predict({.data = pixels.data(), .size = size}, {{.size = size}});
    if (run >= 0) times.push_back(watch.Milliseconds());
  }
  if (times.empty()) throw std::invalid_argument("there must be a run to time");
  std::cout << fcnseg::Median(times) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
