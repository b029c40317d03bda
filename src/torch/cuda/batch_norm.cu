#include "torch/cuda/lanes.cuh"

namespace fcnseg::cuda {
namespace {

template <typename L>
__global__ void MomentsKernel(Map input, double* sums) {
  // Float32 is enough for differences from a value that the channel holds.
  L pivot, sum, squares;
  double count = 0;
  if (L::First() < input.channels) {
    pivot = L::Load(input, 0);
    int seen = 0;
    ForOwnPixels(input.pixels(), [&](int pixel) {
      const L x = L::Load(input, pixel);
      sum = L::Of([&](int i) { return sum[i] + (x[i] - pivot[i]); });
      squares = L::Of([&](int i) { return fmaf(x[i] - pivot[i], x[i] - pivot[i], squares[i]); });
      ++seen;
    });
    count = seen;
  }
  AddUp<L>([&](int i) { return sum[i] + count * pivot[i]; }, input.channels, sums);
  AddUp<L>([&](int i) { return squares[i] + pivot[i] * (2.0 * sum[i] + count * pivot[i]); },
           input.channels, sums + input.channels);
  if (blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y == 0) {
    sums[2 * input.channels] = input.pixels();
  }
}

// Has one thread work out each of the block's channels' lines, and gives all threads their own.
template <typename L, typename LineOf>
__device__ void ShareLines(int channels, const LineOf& line_of, L& slope, L& offset) {
  __shared__ float slopes[kThreads], offsets[kThreads];
  const int width = blockDim.x * L::kSize;
  const int column = threadIdx.y * blockDim.x + threadIdx.x;
  if (const int channel = blockIdx.x * width + column; column < width && channel < channels) {
    const ChannelAffine line = line_of(channel);
    slopes[column] = line.slope;
    offsets[column] = line.offset;
  }
  __syncthreads();
  slope = L::Of([&](int i) { return slopes[threadIdx.x * L::kSize + i]; });
  offset = L::Of([&](int i) { return offsets[threadIdx.x * L::kSize + i]; });
}

template <typename L>
__global__ void NormaliseKernel(NormPass pass, NormParameters parameters, Map addend, Map output) {
  L scale, shift;
  ShareLines(
      output.channels,
      [&](int c) { return ComputeNormAffine(pass.channels, parameters, c, blockIdx.y == 0); },
      scale, shift);
  if (L::First() >= output.channels) return;
  ForOwnPixels(output.pixels(), [&](int pixel) {
    const L x = L::Load(pass.input, pixel);
    const L more = addend.data != nullptr ? L::Load(addend, pixel) : L();
    L::Of([&](int i) {
      const float y = fmaf(x[i], scale[i], shift[i]) + more[i];
      return pass.relu && y < 0 ? 0 : y;
    }).Store(output, pixel);
  });
}

template <typename L>
struct Factors {
  __device__ explicit Factors(const NormChannels& channels)
      : scale(L::Load(channels.scales())),
        shift(L::Load(channels.shifts())),
        mean(L::Load(channels.means())) {}

  __device__ L BehindRelu(const L& x, const L& gradient) const {
    return L::Of([&](int i) { return fmaf(x[i], scale[i], shift[i]) > 0 ? gradient[i] : 0; });
  }

  L scale, shift, mean;
};

template <typename L>
__global__ void NormSumsKernel(NormPass pass, Map gradient, Map output, Map behind, double* sums) {
  L plain, weighted;
  if (L::First() < gradient.channels) {
    const Factors<L> factors(pass.channels);
    ForOwnPixels(gradient.pixels(), [&](int pixel) {
      const L x = L::Load(pass.input, pixel);
      L g = L::Load(gradient, pixel);
      if (output.data != nullptr) {
        const L y = L::Load(output, pixel);
        g = L::Of([&](int i) { return y[i] > 0 ? g[i] : 0; });
        g.Store(behind, pixel);
      } else if (pass.relu) {
        g = factors.BehindRelu(x, g);
      }
      plain = L::Of([&](int i) { return plain[i] + g[i]; });
      weighted = L::Of([&](int i) { return fmaf(g[i], x[i] - factors.mean[i], weighted[i]); });
    });
    const L inverse_deviation = L::Load(pass.channels.inverse_deviations());
    weighted = L::Of([&](int i) { return weighted[i] * inverse_deviation[i]; });
  }
  AddUp<L>([&](int i) { return plain[i]; }, gradient.channels, sums);
  AddUp<L>([&](int i) { return weighted[i]; }, gradient.channels, sums + gradient.channels);
}

template <typename L>
__global__ void NormGradientKernel(NormPass pass, Map gradient, const double* sums, Map of_input) {
  L slope, offset;
  ShareLines(
      gradient.channels, [&](int c) { return ComputeStatisticsAffine(pass.channels, sums, c); },
      slope, offset);
  if (L::First() >= gradient.channels) return;
  const Factors<L> factors(pass.channels);
  ForOwnPixels(gradient.pixels(), [&](int pixel) {
    const L x = L::Load(pass.input, pixel);
    L g = L::Load(gradient, pixel);
    if (pass.relu) g = factors.BehindRelu(x, g);
    L::Of([&](int i) {
      return fmaf(factors.scale[i], g[i], fmaf(slope[i], x[i] - factors.mean[i], offset[i]));
    }).Store(of_input, pixel);
  });
}

}  // namespace

void SumMoments(const Map& input, double* sums, cudaStream_t stream) {
  WithLanes({input}, 8, [&](auto lanes, Grid grid) {
    MomentsKernel<decltype(lanes)><<<grid.blocks, grid.threads, 0, stream>>>(input, sums);
  });
}

void Normalise(const NormPass& pass, const NormParameters& parameters, const Map& addend,
               const Map& output, cudaStream_t stream) {
  WithLanes({pass.input, addend, output}, 2, [&](auto lanes, Grid grid) {
    NormaliseKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(pass, parameters, addend, output);
  });
}

void SumNormGradient(const NormPass& pass, const Map& gradient, const Map& output,
                     const Map& behind, double* sums, cudaStream_t stream) {
  WithLanes({pass.input, gradient, output, behind}, 8, [&](auto lanes, Grid grid) {
    NormSumsKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(pass, gradient, output, behind, sums);
  });
}

void NormInputGradient(const NormPass& pass, const Map& gradient, const double* sums,
                       const Map& of_input, cudaStream_t stream) {
  WithLanes({pass.input, gradient, of_input}, 2, [&](auto lanes, Grid grid) {
    NormGradientKernel<decltype(lanes)>
        <<<grid.blocks, grid.threads, 0, stream>>>(pass, gradient, sums, of_input);
  });
}

}  // namespace fcnseg::cuda
