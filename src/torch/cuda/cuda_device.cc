#include "torch/cuda/cuda_device.h"

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <cstring>
#include <utility>

#include "base/text.h"
#include "fcnseg/error.h"
#include "torch/cuda/cuda_kernels.h"
#include "torch/cuda/nccl_ranks.h"
#include "torch/cuda/streams.h"

namespace fcnseg {
namespace {

using c10::cuda::CUDAStream;

// Runs work plainly at first, and from then on as one CUDA graph.
class Replayer {
 public:
  Replayer(std::function<void()> work, CUDAStream stream)
      : work_(std::move(work)), stream_(stream) {}

  // The default stream cannot be captured, so the work has its own, in step with the caller's.
  void Run() {
    const CUDAStream callers = c10::cuda::getCurrentCUDAStream(stream_.device_index());
    const c10::cuda::CUDAStreamGuard guard(stream_);
    Mark(callers).block(stream_);
    if (runs_ < kPlainRuns) {
      work_();
    } else {
      if (runs_ == kPlainRuns) Capture();
      graph_.replay();
    }
    ++runs_;
    Mark(stream_).block(callers);
  }

 private:
  // The first lets the libraries choose and allocate. The others spare rare shapes a capture.
  static constexpr int kPlainRuns = 8;

  void Capture() {
    // A graph has memory of its own, and cannot take what the allocator has cached.
    stream_.synchronize();
    c10::cuda::CUDACachingAllocator::emptyCache();
    // Other threads go on uploading meanwhile.
    graph_.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    try {
      work_();
    } catch (const c10::OutOfMemoryError&) {
      graph_.capture_end();
      throw;
    }
    graph_.capture_end();
  }

  std::function<void()> work_;
  CUDAStream stream_;
  at::cuda::CUDAGraph graph_;
  std::int64_t runs_ = 0;
};

class Gpu final : public TorchDevice {
 public:
  explicit Gpu(c10::DeviceIndex number) : number_(number) {
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties_, number));
  }

  [[nodiscard]] c10::Device id() const override { return {c10::kCUDA, number_}; }
  [[nodiscard]] std::string Name() const override { return properties_.name; }
  [[nodiscard]] std::string SixteenBits() const override {
    return properties_.major >= 8 ? "bfloat16" : "";
  }
  [[nodiscard]] std::unique_ptr<DeviceKernels> MakeKernels(Arithmetic arithmetic) const override {
    return arithmetic == Arithmetic::kFloat64 ? nullptr : MakeCudaKernels();
  }

  [[nodiscard]] at::Tensor Upload(const at::Tensor& host) const override {
    const c10::cuda::CUDAStreamGuard guard(uploads_);
    // LibTorch's own copy would start a team of threads for each loader.
    const at::Tensor pinned = at::empty(host.sizes(), host.options().pinned_memory(true));
    std::memcpy(pinned.data_ptr(), host.const_data_ptr(), host.nbytes());
    at::Tensor copy = pinned.to(id(), host.scalar_type(), /*non_blocking=*/true);
    uploads_.synchronize();
    // Once freed, its memory is not to be used again until its reader is done.
    copy.record_stream(c10::cuda::getDefaultCUDAStream(number_));
    return copy;
  }

  [[nodiscard]] std::future<double> Read(const at::Tensor& scalar) const override {
    // Such a copy goes to pinned memory.
    const at::Tensor copy = scalar.to(at::kCPU, scalar.scalar_type(), /*non_blocking=*/true);
    return std::async(std::launch::deferred,
                      [copy, copied = Mark(c10::cuda::getCurrentCUDAStream(number_))] {
                        copied.synchronize();
                        return copy.item<double>();
                      });
  }

  [[nodiscard]] std::function<void()> Repeatable(std::function<void()> work) const override {
    return [replayer = std::make_shared<Replayer>(std::move(work), replays_)] { replayer->Run(); };
  }

  [[nodiscard]] Ranks& Join(Ranks& hosts) override { return *(ranks_ = JoinNccl(hosts, number_)); }

 private:
  c10::DeviceIndex number_;
  cudaDeviceProp properties_{};
  CUDAStream uploads_ = c10::cuda::getStreamFromPool(false, number_);
  CUDAStream replays_ = c10::cuda::getStreamFromPool(false, number_);
  std::unique_ptr<Ranks> ranks_;
};

}  // namespace

int CountGpus() { return c10::cuda::device_count(); }

std::shared_ptr<TorchDevice> OpenGpu(int number) {
  if (CountGpus() == 0) {
    throw Error({.cause = "there is no GPU that CUDA can use",
                 .remedy = "Use --device cpu, or check nvidia-smi and CUDA_VISIBLE_DEVICES."});
  }
  if (number >= CountGpus()) {
    throw Error({.cause = "this host has more ranks than its " + Counted(CountGpus(), "GPU"),
                 .remedy = "Start one rank for each GPU, and let each see them all."});
  }
  const auto index = static_cast<c10::DeviceIndex>(number);
  at::globalContext().lazyInitDevice(c10::kCUDA);
  c10::cuda::set_device(index);
  // By default, cuDNN rounds float32 to 10 bits of mantissa.
  at::globalContext().setAllowTF32CuDNN(false);
  return std::make_shared<Gpu>(index);
}

}  // namespace fcnseg
