#include "torch/cuda/nccl_ranks.h"

#include <nccl.h>

#include <array>
#include <bit>
#include <string>

#include "fcnseg/error.h"
#include "torch/cuda/streams.h"

namespace fcnseg {
namespace {

ncclDataType_t TypeOf(std::span<float> /*numbers*/) { return ncclFloat32; }
ncclDataType_t TypeOf(std::span<double> /*numbers*/) { return ncclFloat64; }
ncclDataType_t TypeOf(std::span<std::int64_t> /*numbers*/) { return ncclInt64; }

void Check(ncclResult_t result) {
  if (result == ncclSuccess) return;
  throw Error({.cause = std::string("NCCL failed: ") + ncclGetErrorString(result),
               .remedy = "Run again with NCCL_DEBUG=WARN, which makes it say why."});
}

// The leader makes it, and the others add zeros.
ncclUniqueId AgreeOnId(Ranks& hosts) {
  ncclUniqueId id{};
  if (hosts.leads()) Check(ncclGetUniqueId(&id));
  auto words = std::bit_cast<std::array<std::int64_t, sizeof id / sizeof(std::int64_t)>>(id);
  hosts.Sum(std::span<std::int64_t>(words));
  return std::bit_cast<ncclUniqueId>(words);
}

class NcclRanks final : public Ranks {
 public:
  NcclRanks(Ranks& hosts, c10::DeviceIndex gpu)
      : Ranks(hosts.seat()), stream_(c10::cuda::getStreamFromPool(/*isHighPriority=*/true, gpu)) {
    Check(ncclCommInitRank(&communicator_, size(), AgreeOnId(hosts), rank()));
  }
  // Destroying it would wait for ranks that may have failed.
  ~NcclRanks() override { ncclCommAbort(communicator_); }

  std::future<void> StartSum(Numbers numbers) override {
    Mark(Current()).block(stream_);
    std::visit(
        [&](auto span) {
          Check(ncclAllReduce(span.data(), span.data(), span.size(), TypeOf(span), ncclSum,
                              communicator_, stream_));
        },
        numbers);
    return std::async(std::launch::deferred,
                      [this, summed = Mark(stream_)]() { summed.block(Current()); });
  }

 private:
  [[nodiscard]] c10::cuda::CUDAStream Current() const {
    return c10::cuda::getCurrentCUDAStream(stream_.device_index());
  }

  c10::cuda::CUDAStream stream_;  // One for all sums, so that every GPU runs them in one order.
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Ranks> JoinNccl(Ranks& hosts, c10::DeviceIndex gpu) {
  return std::make_unique<NcclRanks>(hosts, gpu);
}

}  // namespace fcnseg
