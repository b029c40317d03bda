#include "onednn_conv.h"

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#include <utility>

namespace fcnseg::kernels {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kF32 = memory::data_type::f32;

class Threads final : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit Threads(ParallelFor& parallel) : parallel_(parallel) {
    dnnl_threadpool_interop_set_max_concurrency(parallel.workers());
  }

  [[nodiscard]] int get_num_threads() const override { return parallel_.workers(); }
  [[nodiscard]] bool get_in_parallel() const override { return running_; }
  [[nodiscard]] std::uint64_t get_flags() const override { return 0; }
  void wait() override {}
  void parallel_for(int count, const std::function<void(int, int)>& body) override {
    running_ = true;
    parallel_(count, [&](Index piece, int /*worker*/) { body(static_cast<int>(piece), count); });
    running_ = false;
  }

 private:
  ParallelFor& parallel_;
  bool running_ = false;
};

const dnnl::engine& Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

memory::desc Describe(ConstFeatureView map) {
  return {{1, map.channels, map.size.height, map.size.width}, kF32, Tag::nhwc};
}

memory Wrap(const memory::desc& description, const float* data) {
  return {description, Engine(), const_cast<float*>(data)};
}

class Runner {
 public:
  Runner(const Filter& filter, ParallelFor& parallel)
      : filter_(filter), shape_(filter.shape), threads_(parallel) {}

  void Run(const ConvCall& call) {
    dnnl::stream stream = dnnl::threadpool_interop::make_stream(Engine(), &threads_);
    if (call.input.size != size_) Compile(call, stream);
    size_ = call.input.size;
    primitive_.execute(stream, {{DNNL_ARG_SRC, Wrap(Describe(call.input), call.input.data)},
                                {DNNL_ARG_WEIGHTS, weights_},
                                {DNNL_ARG_BIAS, Wrap(DescribeBias(), filter_.bias.data())},
                                {DNNL_ARG_DST, Wrap(Describe(call.output), call.output.data)},
                                {DNNL_ARG_SCRATCHPAD, scratchpad_}});
    stream.wait();
  }

 private:
  [[nodiscard]] memory::desc DescribeBias() const { return {{shape_.out_channels}, kF32, Tag::x}; }

  [[nodiscard]] memory::desc DescribeWeights(Tag tag) const {
    const int groups = shape_.groups;
    memory::dims sides = {shape_.out_channels / groups, shape_.in_channels / groups, shape_.kernel,
                          shape_.kernel};
    if (groups > 1) sides.insert(sides.begin(), groups);
    return {sides, kF32, tag};
  }

  template <typename Primitive>
  void Create(dnnl::algorithm algorithm, const ConvCall& call, const memory::dims& end_padding,
              dnnl::stream& stream) {
    dnnl::post_ops after;
    if (call.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(after);
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const typename Primitive::primitive_desc description(
        Engine(), dnnl::prop_kind::forward_inference, algorithm, Describe(call.input),
        DescribeWeights(Tag::any), DescribeBias(), Describe(call.output),
        {shape_.stride, shape_.stride}, {shape_.dilation - 1, shape_.dilation - 1},
        {shape_.padding, shape_.padding}, end_padding, attributes);
    primitive_ = Primitive(description);
    scratchpad_ = memory(description.scratchpad_desc(), Engine());
    weights_ = PackedAs(description.weights_desc(), stream);
  }

  void Compile(const ConvCall& call, dnnl::stream& stream) {
    if (!shape_.transposed) {
      return Create<dnnl::convolution_forward>(dnnl::algorithm::convolution_direct, call,
                                               {shape_.padding, shape_.padding}, stream);
    }
    // Output padding is padding taken back from the far edges.
    const auto end_padding = [&](Index in, Index out) {
      return (in - 1) * shape_.stride + shape_.kernel - shape_.padding - out;
    };
    Create<dnnl::deconvolution_forward>(
        dnnl::algorithm::deconvolution_direct, call,
        {end_padding(call.input.size.height, call.output.size.height),
         end_padding(call.input.size.width, call.output.size.width)},
        stream);
  }

  // oneDNN's choice of layout changes with the size, among a few. Each is packed once.
  memory PackedAs(const memory::desc& layout, dnnl::stream& stream) {
    for (const memory& packed : packings_) {
      if (packed.get_desc() == layout) return packed;
    }
    Tag stored = shape_.groups > 1 ? Tag::goihw : Tag::oihw;
    if (shape_.transposed) stored = Tag::iohw;
    memory plain = Wrap(DescribeWeights(stored), filter_.weights.data());
    memory packed(layout, Engine());
    dnnl::reorder(plain, packed).execute(stream, plain, packed);
    stream.wait();
    return packings_.emplace_back(std::move(packed));
  }

  const Filter& filter_;
  ConvShape shape_;
  Threads threads_;
  std::vector<memory> packings_;
  // For the latest size.
  Size size_;
  dnnl::primitive primitive_;
  memory weights_;
  memory scratchpad_;
};

}  // namespace

std::function<void(const ConvCall&)> OneDnnConv(const Filter& filter, ParallelFor& parallel) {
  return [runner = std::make_shared<Runner>(filter, parallel)](const ConvCall& call) {
    runner->Run(call);
  };
}

}  // namespace fcnseg::kernels
