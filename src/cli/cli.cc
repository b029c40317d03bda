#include "cli/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <iostream>
#include <map>
#include <opencv2/core/utility.hpp>

#include "base/standard_descriptors.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "fcnseg/error.h"

namespace fcnseg::cli {
namespace {

struct Verb {
  const char* name;
  const char* summary;
  Action (*define)(Command&);
  bool runs_network = true;
  bool trains = false;
};

constexpr std::array kVerbs = {
    Verb{"train", "Train a model on images and masks", DefineTrain, true, true},
    Verb{"eval", "Score a model against true masks", DefineEval},
    Verb{"predict", "Write a mask for each image", DefinePredict},
    Verb{"check", "List a data set's classes and faults", DefineCheck, false},
    Verb{"import", "Convert another framework's checkpoint", DefineImport, false},
    Verb{"export", "Write a model as ONNX", DefineExport, false},
    Verb{"info", "List the models, or one model's layers", DefineInfo, false},
    Verb{"bench", "Time prediction, from pixels to labels", DefineBench},
    Verb{"demo", "Train, score and predict in one short run", DefineDemo, true, true},
};

struct SharedOptions {
  int threads = 0;
  bool json = false;
  std::string progress = "text";
  std::string device;
  std::string precision;

  void Define(Command& command, const Verb& verb) {
    command.Optional("--threads", "N", threads, "Default: one on each core");
    if (verb.runs_network) {
      command.Choice(
          "--device", device, {"cpu", "cuda"},
          verb.trains ? "Default: cuda if the build and the machine have it" : "Default: cpu");
      command.Choice("--precision", precision, {"f32", "fast"},
                     verb.trains ? "fast trains in 16 bits. Default: fast on a GPU, else f32"
                                 : "fast predicts in 16 bits. Default: f32");
    }
    command.Flag("--json", json, "Print the result as one JSON object");
    command.Choice("--progress", progress, {"text", "json"},
                   "json makes standard error a line of JSON for each event");
  }
};

int Run(const Verb& verb, const Action& action, const SharedOptions& shared,
        const std::function<TrainFunction()>& load_torch, Console& console) {
  const Compute compute{shared.threads,
                        shared.precision == "fast" ? Precision::kFast : Precision::kFloat32,
                        shared.device == "cuda" ? Device::kCuda : Device::kCpu};
  Context context{console, compute, shared.json};
  if (!shared.device.empty()) context.given_device = compute.device;
  if (!shared.precision.empty()) context.given_precision = compute.precision;
  if (verb.trains || compute.device == Device::kCuda) context.train = load_torch();
  if (verb.trains) CatchStopSignals();
  return action(context);
}

}  // namespace

int Main(int argc, char** argv, const std::function<TrainFunction()>& load_torch) {
  ReserveStandardDescriptors();
  ReportTruncatedMappings();
  // Several images are worked on at once, and the cores belong to the network. A library must leave
  // this choice to its host.
  cv::setNumThreads(0);
  CLI::App app("Semantic segmentation with fully convolutional networks.", "fcnseg");
  app.set_version_flag("--version", "fcnseg " FCNSEG_VERSION);
  app.require_subcommand(0, 1);
  app.footer("`fcnseg VERB --help` lists a verb's options. Sizes are WIDTHxHEIGHT.");
  SharedOptions shared;
  std::map<std::string, Action> actions;
  for (const Verb& verb : kVerbs) {
    Command command(*app.add_subcommand(verb.name, verb.summary)->footer(""));
    actions[verb.name] = verb.define(command);
    shared.Define(command, verb);
  }

  Console console;
  const auto fail = [&](std::string_view message, int status) {
    console.Fail(message);
    try {
      if (shared.json && std::ferror(stdout) == 0) PrintJsonError(message);
    } catch (const Error& error) {
      console.Fail(error.what());
    }
    return status;
  };
  try {
    app.parse(argc, argv);
    if (shared.progress == "json") console.UseJsonLines();
    for (const Verb& verb : kVerbs) {
      if (!app.got_subcommand(verb.name)) continue;
      return Run(verb, actions[verb.name], shared, load_torch, console);
    }
    console.Note(app.help());
    return kBadUsage;
  } catch (const CLI::ParseError& error) {
    // Parsing stopped before it could set these.
    const std::vector<std::string_view> words(argv, argv + argc);
    const auto given = [&](std::initializer_list<std::string_view> phrase) {
      return !std::ranges::search(words, phrase).empty();
    };
    shared.json = given({"--json"});
    const bool lines = given({"--progress", "json"}) || given({"--progress=json"});
    if (lines) console.UseJsonLines();
    if (error.get_exit_code() != 0 && (shared.json || lines)) return fail(error.what(), kBadUsage);
    if (app.exit(error) != 0) return kBadUsage;
    return std::cout.flush() ? kSuccess : fail("standard output cannot be written.", kFailure);
  } catch (const OptionError& error) {
    return fail(error.what(), kBadUsage);
  } catch (const Cancelled& stop) {
    return fail(stop.what(), 128 + StopSignal());
  } catch (const std::bad_alloc&) {
    return fail("out of memory.\nWork at a smaller --size, or a smaller --crop or --batch.",
                kFailure);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailure);
  }
}

}  // namespace fcnseg::cli
