// Trains from random weights and scores the result. Ctrl-C stops it cleanly.

#include <fcnseg/evaluate.h>
#include <fcnseg/train.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <string>

namespace {

std::atomic<bool> interrupted = false;

class Terminal final : public fcnseg::Observer {
 public:
  void Note(std::string_view text) override { std::cerr << text << '\n'; }
  void Warn(std::string_view text) override { std::cerr << "warning: " << text << '\n'; }
  bool ShouldStop() override { return interrupted; }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: train_and_score DATA RUN STEPS\n";
    return 2;
  }
  std::signal(SIGINT, [](int /*signal*/) { interrupted = true; });
  Terminal terminal;
  const fcnseg::TrainResult trained =
      fcnseg::Train({.data = argv[1],
                     .out = argv[2],
                     .settings = {.weights = "none", .iters = std::stoi(argv[3])}},
                    terminal);
  const fcnseg::Evaluation evaluation =
      fcnseg::Evaluate({.model = trained.model, .data = argv[1]}, terminal);
  std::cout << fcnseg::ToJson(evaluation) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
