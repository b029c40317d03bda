// fcnseg._core, which the package's Python files give its names, defaults and documents.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "fcnseg/evaluate.h"
#include "fcnseg/predict.h"
#include "fcnseg/segmenter.h"

namespace fcnseg {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;
using nb::literals::operator""_a;
using Sides = std::optional<std::array<int, 2>>;

// A file's name need not be UTF-8.
nb::object ToText(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(std::string(text).c_str(), std::ssize(text), "replace"));
}

// Once Python begins to exit, it ends any other thread that asks for the GIL by unwinding its
// stack, which C++ answers with an abort. Such a thread waits for the process's end instead.
[[noreturn]] void AwaitExit() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

class GilRelease {
 public:
  GilRelease() = default;
  ~GilRelease() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      AwaitExit();
    }
  }
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Passes events to a Python object. What that raises, or a signal's handler does, stops the job.
class Relay final : public Observer {
 public:
  explicit Relay(nb::handle listener) : listener_(listener) {}

  void Note(std::string_view text) override {
    Call([&] { listener_.attr("note")(ToText(text)); });
  }
  void Warn(std::string_view text) override {
    Call([&] { listener_.attr("warn")(ToText(text)); });
  }
  void Progress(std::string_view task, double fraction, std::string_view /*detail*/) override {
    Call([&] { listener_.attr("progress")(ToText(task), fraction); });
  }
  bool ShouldStop() override {
    Call([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    return raised_ != nullptr;
  }

  // Runs `job` without the GIL.
  template <typename Job>
  auto Run(const Job& job) {
    try {
      auto result = [&] {
        const GilRelease released;
        return job();
      }();
      if (raised_) throw Cancelled();
      return result;
    } catch (const Cancelled&) {
      std::rethrow_exception(raised_);
    }
  }

 private:
  template <typename Work>
  void Call(const Work& work) {
    if (began_before_exit_ && Py_IsInitialized() == 0) AwaitExit();
    try {
      const PyGILState_STATE gil = PyGILState_Ensure();
      try {
        if (!raised_) work();
      } catch (const std::exception&) {
        raised_ = std::current_exception();
      }
      PyGILState_Release(gil);
    } catch (...) {
      AwaitExit();
    }
  }

  bool began_before_exit_ = Py_IsInitialized() != 0;
  nb::handle listener_;
  std::exception_ptr raised_;
};

// Hands the memory over. Empty values give None.
template <typename T>
nb::object ToArray(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  if (values.empty()) return nb::none();
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return nb::ndarray<nb::numpy, T>(owned->data(), shape, owner).cast();
}

// The package has checked the type, and that only rows have a stride of their own.
using ImageArray = nb::ndarray<nb::ro, nb::ndim<3>, nb::device::cpu>;

nb::tuple Segment(const Segmenter& model, const ImageArray& image, bool bgr,
                  const Inference& inference, bool probabilities, nb::handle listener) {
  const auto extent = [&](int axis) { return static_cast<int>(image.shape(axis)); };
  const SampleType wide = image.itemsize() == 2 ? SampleType::kUint16 : SampleType::kFloat32;
  const Pixels pixels{
      .data = image.data(),
      .size = {extent(1), extent(0)},
      .channels = extent(2),
      .type = image.itemsize() == 1 ? SampleType::kUint8 : wide,
      .order = bgr ? ChannelOrder::kBgr : ChannelOrder::kRgb,
      .row_stride = extent(0) > 1 ? image.stride(0) * static_cast<int>(image.itemsize()) : 0};
  Relay relay(listener);
  Segmentation result = relay.Run([&] {
    return model.Predict(pixels, {.inference = inference, .probabilities = probabilities}, &relay);
  });
  const std::size_t height = image.shape(0);
  const std::size_t width = image.shape(1);
  const std::size_t classes = result.probabilities.size() / (height * width);
  return nb::make_tuple(ToArray(std::move(result.labels), {height, width}),
                        ToArray(std::move(result.probabilities), {classes, height, width}));
}

void DefineErrors(nb::module_& module) {
  static PyObject* const kError =
      PyErr_NewExceptionWithDoc("fcnseg.Error", "Bad data, or a failure to read, write or compute.",
                                PyExc_RuntimeError, nullptr);
  static PyObject* const kOptionError = PyErr_NewExceptionWithDoc(
      "fcnseg.OptionError", "An argument that is out of range or at odds with another.",
      nb::make_tuple(nb::handle(kError), nb::handle(PyExc_ValueError)).ptr(), nullptr);
  module.attr("Error") = nb::handle(kError);
  module.attr("OptionError") = nb::handle(kOptionError);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const OptionError& error) {
      PyErr_SetObject(kOptionError, ToText(error.what()).ptr());
    } catch (const Error& error) {
      PyErr_SetObject(kError, ToText(error.what()).ptr());
    }
  });
}

void DefineOptions(nb::module_& module) {
  nb::class_<Compute>(module, "Compute").def("__init__", [](Compute* self, int threads, bool fast) {
    new (self) Compute{threads, fast ? Precision::kFast : Precision::kFloat32};
  });

  const Inference usual;
  nb::class_<Inference>(module, "Inference")
      .def(
          "__init__",
          [](Inference* self, Sides size, bool flip, bool flip_vertical, std::vector<double> scales,
             Sides window, Sides stride, const std::string& protocol, bool refine, int memory) {
            const auto sized = [](Sides s) {
              return s ? std::optional(Size{(*s)[0], (*s)[1]}) : std::nullopt;
            };
            new (self)
                Inference{sized(size),   flip,          flip_vertical,           std::move(scales),
                          sized(window), sized(stride), ParseProtocol(protocol), refine,
                          memory};
          },
          nb::kw_only(), "size"_a = nb::none(), "flip"_a = false, "flip_vertical"_a = false,
          "scales"_a = usual.scales, "window"_a = nb::none(), "stride"_a = nb::none(),
          "protocol"_a = ToString(usual.protocol), "refine"_a = false,
          "memory"_a = usual.memory_mb);

  nb::class_<Outputs>(module, "Outputs")
      .def(nb::init<>())
      .def_prop_rw(
          "values", [](const Outputs& self) { return static_cast<int>(self.values); },
          [](Outputs& self, const std::string& name) { self.values = ParseMaskValues(name); })
      .def_rw("overlay", &Outputs::overlay)
      .def_rw("cutout", &Outputs::cutout)
      .def_rw("confidence", &Outputs::confidence)
      .def_rw("probabilities", &Outputs::probabilities)
      .def_rw("labelme", &Outputs::labelme)
      .def_rw("geojson", &Outputs::geojson)
      .def_rw("wgs84", &Outputs::wgs84)
      .def_rw("measure", &Outputs::measure)
      .def_rw("only", &Outputs::only)
      .def_rw("min_pixels", &Outputs::min_pixels)
      .def_rw("simplify", &Outputs::simplify);
}

void DefineModel(nb::module_& module) {
  nb::class_<Segmenter>(module, "Segmenter")
      .def("__init__",
           [](Segmenter* self, const fs::path& model, const Compute& compute, nb::handle listener) {
             Relay relay(listener);
             new (self) Segmenter(relay.Run([&] { return Segmenter(model, compute, &relay); }));
           })
      .def("class_names",
           [](const Segmenter& self) {
             nb::list names;
             for (const std::string& name : self.class_names()) names.append(ToText(name));
             return names;
           })
      .def("class_colours",
           [](const Segmenter& self) {
             nb::list colours;
             for (const Rgb c : self.class_colours()) {
               colours.append(nb::make_tuple(c.red, c.green, c.blue));
             }
             return colours;
           })
      .def("segment", Segment);
}

void DefineJobs(nb::module_& module) {
  using MaybePath = std::optional<fs::path>;
  module.def(
      "evaluate",
      [](const fs::path& model, const fs::path& data, const std::optional<std::string>& split,
         const Inference& inference, const Compute& compute, const MaybePath& report,
         bool overwrite, nb::handle listener) {
        const EvaluateOptions options{model, data, split, inference, compute, report, overwrite};
        Relay relay(listener);
        return relay.Run([&] { return ToJson(Evaluate(options, relay)); });
      },
      "model"_a, "data"_a, "split"_a.none(), "inference"_a, "compute"_a, "report"_a.none(),
      "overwrite"_a, "listener"_a);

  module.def("predict_files",
             [](const fs::path& model, const std::vector<fs::path>& inputs, const fs::path& out,
                const Outputs& outputs, const Inference& inference, bool recursive, bool stitch,
                bool overwrite, const Compute& compute, nb::handle listener) {
               const PredictOptions options{.model = model,
                                            .inputs = inputs,
                                            .out = out,
                                            .outputs = outputs,
                                            .inference = inference,
                                            .recursive = recursive,
                                            .stitch = stitch,
                                            .overwrite = overwrite,
                                            .compute = compute};
               Relay relay(listener);
               const PredictReport report = relay.Run([&] { return PredictFiles(options, relay); });
               nb::list masks;
               nb::list failures;
               for (const Prediction& prediction : report.written) masks.append(prediction.mask);
               for (const Problem& problem : report.failed)
                 failures.append(ToText(problem.Message()));
               return nb::make_tuple(masks, failures);
             });
}

}  // namespace
}  // namespace fcnseg

NB_MODULE(_core, module) {             // NOLINT: nanobind's macro takes the module by value.
  nanobind::set_leak_warnings(false);  // A daemon thread keeps objects alive past the exit.
  module.attr("__version__") = FCNSEG_VERSION;
  fcnseg::DefineErrors(module);
  fcnseg::DefineOptions(module);
  fcnseg::DefineModel(module);
  fcnseg::DefineJobs(module);
}
