#include "torch/device/torch_device.h"

#include <ATen/core/Tensor.h>

#include <fstream>

#include "base/text.h"
#include "fcnseg/error.h"
#include "torch/ops_cpu/cpu_kernels.h"

#ifdef FCNSEG_WITH_CUDA
#include "torch/cuda/cuda_device.h"
#endif

namespace fcnseg {
namespace {

// Of the first core, or empty.
std::string CpuInfo(std::string_view key) {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with(key)) return std::string(Trim(line.substr(line.find(':') + 1)));
  }
  return "";
}

}  // namespace

std::string TorchDevice::Name() const {
  const std::string name = CpuInfo("model name");
  // Virtual machines give one name to many generations.
  return name.empty() ? "the CPU" : name + " (family " + CpuInfo("cpu family") + ")";
}

std::string TorchDevice::SixteenBits() const {
  constexpr int kWide = 512;
  return kernels::ChooseArithmetic(Precision::kFast, kWide, kWide).integer ? "16-bit integers" : "";
}

std::unique_ptr<DeviceKernels> TorchDevice::MakeKernels(Arithmetic arithmetic) const {
  if (arithmetic == Arithmetic::kFloat64) return nullptr;
  return MakeCpuKernels(arithmetic == Arithmetic::kMixed ? Precision::kFast : Precision::kFloat32);
}

at::Tensor TorchDevice::Upload(const at::Tensor& host) const { return host.clone(); }

std::future<double> TorchDevice::Read(const at::Tensor& scalar) const {
  return std::async(std::launch::deferred, [value = scalar.item<double>()] { return value; });
}

std::shared_ptr<TorchDevice> OpenDevice(std::optional<Device> kind,
                                        [[maybe_unused]] int rank_on_host) {
#ifdef FCNSEG_WITH_CUDA
  if (kind ? kind == Device::kCuda : CountGpus() > 0) return OpenGpu(rank_on_host);
#else
  if (kind == Device::kCuda) {
    throw Error({.cause = "this build cannot use a GPU",
                 .remedy = "Use --device cpu, or the build that `make cuda` makes: docs/gpu.md."});
  }
#endif
  return std::make_shared<TorchDevice>();
}

void WithinGpuMemory(const std::string& remedy, const std::function<void()>& work) {
  try {
    work();
  } catch (const c10::OutOfMemoryError&) {
    throw Error({.cause = "the GPU ran out of memory",
                 .remedy = remedy + " nvidia-smi shows what else holds its memory."});
  }
}

}  // namespace fcnseg
