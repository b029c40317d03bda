#include "fcnseg/segmenter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "api/executors.h"
#include "base/fork_guard.h"
#include "base/machine.h"
#include "base/progress.h"
#include "base/thread_pool.h"
#include "image/npy.h"
#include "image/photo.h"
#include "interop/published.h"
#include "predict/predictor.h"

namespace fcnseg {
namespace {

template <typename T>
Raster<T> Copy(const Pixels& pixels) {
  const auto row_bytes = static_cast<Index>(sizeof(T)) * pixels.size.width * pixels.channels;
  const Index stride = pixels.row_stride == 0 ? row_bytes : pixels.row_stride;
  if (std::abs(stride) < row_bytes) {
    throw Error({.cause = fmt::format("has rows of {} bytes at a stride of {}", row_bytes, stride),
                 .remedy = "Give the stride in bytes, or 0."});
  }
  Raster<T> raster(pixels.size, pixels.channels);
  for (Index y = 0; y < pixels.size.height; ++y) {
    std::memcpy(raster.At(0, y), static_cast<const std::byte*>(pixels.data) + y * stride,
                row_bytes);
    if (pixels.order == ChannelOrder::kRgb || pixels.channels < 3) continue;
    for (T* pixel = raster.At(0, y); pixel < raster.At(0, y + 1); pixel += pixels.channels) {
      std::swap(pixel[0], pixel[2]);
    }
  }
  return raster;
}

Picture ToPicture(const Pixels& pixels, const Preprocessing& preprocessing) try {
  const PixelFormat format = preprocessing.format();
  if (pixels.data == nullptr ||
      std::min({pixels.size.width, pixels.size.height, pixels.channels}) < 1) {
    throw Error({.cause = "has no pixels", .remedy = "Give one of at least 1x1."});
  }
  RequireWithinPixelLimit(pixels.size);
  Decoded decoded{.alpha = pixels.channels == 4 && format.channels == 3 ? Alpha::kPresent
                                                                        : Alpha::kNone};
  if (pixels.type == SampleType::kUint8) decoded.pixels = Copy<std::uint8_t>(pixels);
  if (pixels.type == SampleType::kUint16) decoded.pixels = Copy<std::uint16_t>(pixels);
  if (pixels.type == SampleType::kFloat32) decoded.pixels = Copy<float>(pixels);
  Picture picture = Conform(ToPhoto(std::move(decoded)), format);
  CheckSampleRange(picture, preprocessing);
  return picture;
} catch (const Error& error) {
  const PixelFormat format = preprocessing.format();
  Problem problem{.cause = "the image " + error.problem().cause, .remedy = error.problem().remedy};
  if (pixels.size.height == format.channels && pixels.channels > std::max(format.channels, 4)) {
    problem.remedy = "Put the channels last: height x width x channels.";
  } else if (pixels.type == SampleType::kFloat32 && !format.wide) {
    problem.remedy = "Give 8-bit samples, from 0 to 255: the model scales them itself.";
  }
  throw OptionError(std::move(problem));
}

// What one call needs for itself. It keeps its buffers for the next.
struct Session {
  Session(const Executor& original, int threads) : pool(threads), executor(original.Fork(pool)) {}

  ThreadPool pool;
  std::unique_ptr<Executor> executor;
  std::unique_ptr<Predictor> predictor;
};

}  // namespace

class [[gnu::visibility("hidden")]] Segmenter::State {
 public:
  State(Model model, const Compute& compute)
      : model_(std::move(model)),
        threads_(ResolveThreads(compute.threads)),
        footprint_(FootprintOf(model_.graph)),
        original_(MakeExecutor(model_, compute, unused_)) {}

  [[nodiscard]] const Model& model() const { return model_; }

  Strip Predict(const Picture& image, const Inference& inference, const Extras& extras) {
    std::list<Session> own = TakeSession();
    Session& session = own.front();
    if (!session.predictor || session.predictor->inference() != inference) {
      session.predictor =
          std::make_unique<Predictor>(*session.executor, session.pool, model_.preprocessing,
                                      model_.labels.size(), inference, footprint_);
    }
    Strip whole = session.predictor->Predict(image, extras);
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), own);
    return whole;
  }

 private:
  std::list<Session> TakeSession() {
    std::list<Session> taken;
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(*original_, threads_);
    taken.splice(taken.begin(), idle_, idle_.begin());
    return taken;
  }

  const Model model_;
  const int threads_;
  const Footprint footprint_;
  SerialFor unused_;
  const std::unique_ptr<Executor> original_;  // Only ever forked.
  std::mutex mutex_;
  std::list<Session> idle_;
};

Segmenter::Segmenter(const std::filesystem::path& model, const Compute& compute,
                     Observer* observer) {
  ForkGuardedObserver guarded(observer);
  state_ = std::make_unique<State>(OpenModel(model, guarded), compute);
}

Segmenter::Segmenter(Segmenter&&) noexcept = default;
Segmenter& Segmenter::operator=(Segmenter&&) noexcept = default;
Segmenter::~Segmenter() = default;

std::vector<std::string> Segmenter::class_names() const { return state_->model().labels.Names(); }

std::vector<Rgb> Segmenter::class_colours() const { return state_->model().labels.Colours(); }

Segmentation Segmenter::Predict(const Pixels& pixels, const SegmentOptions& options,
                                Observer* observer) const {
  constexpr std::string_view kTask = "Predicting";
  ForkGuardedObserver guarded(observer);
  const Model& model = state_->model();
  const Picture image = ToPicture(pixels, model.preprocessing);
  Segmentation result{.size = pixels.size};
  Extras extras{.confidence = options.confidence};
  if (observer != nullptr) {
    extras.progress = [&](double share) { ReportProgress(guarded, kTask, share); };
  }
  if (options.probabilities) {
    RequireMemoryFor(pixels.size.area() * model.labels.size(), pixels.size);
    result.probabilities.resize(pixels.size.area() * model.labels.size());
    extras.probabilities = [&](Rect rect, const FeatureMap& block) {
      ScatterToPlanes(block, rect, pixels.size, [&](Index offset, std::span<const float> values) {
        std::ranges::copy(values, result.probabilities.begin() + offset);
      });
    };
  }
  Strip whole = state_->Predict(image, options.inference, extras);
  result.labels = std::move(whole.labels.values);
  result.confidence = std::move(whole.confidence.values);
  guarded.Progress(kTask, 1, "");
  return result;
}

}  // namespace fcnseg
