#include "torch/cuda/resample.cuh"

namespace fcnseg::cuda {
namespace {

using OneClass = Lanes<float, 1>;

__host__ __device__ int LabelsOf(const Scored& scored) {
  return scored.scores.images * scored.axes.rows.outputs * scored.axes.columns.outputs;
}

__device__ Cell CellOf(const Scored& scored, int pixel) {
  const Place place(pixel, scored.axes.rows.outputs, scored.axes.columns.outputs);
  return {scored.scores, scored.axes, place.image, place.y, place.x};
}

// Calls visit(class, its score) for one pixel. Neighbouring threads mostly read the same inputs.
template <typename Visit>
__device__ void ForClasses(const Scored& scored, int pixel, const Visit& visit) {
  const Cell cell = CellOf(scored, pixel);
  const auto at = [&](int input) {
    return static_cast<const float*>(scored.scores.data) + input * scored.scores.stride;
  };
  const float* a = at(cell.above + cell.column.low);
  const float* b = at(cell.above + cell.column.high);
  const float* c = at(cell.below + cell.column.low);
  const float* d = at(cell.below + cell.column.high);
#pragma unroll 4
  for (int k = 0; k < scored.scores.channels; ++k) visit(k, cell.Blend(a[k], b[k], c[k], d[k]));
}

__global__ void CrossEntropyKernel(Scored scored, float* losses) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= LabelsOf(scored)) return;
  const int label = scored.labels[pixel];
  float most = -INFINITY, sum = 0, own = 0;
  ForClasses(scored, pixel, [&](int k, float score) {
    // The sum is kept relative to the largest score so far.
    const float lesser = __expf(-fabsf(score - most));
    sum = score > most ? fmaf(sum, lesser, 1) : sum + lesser;
    most = fmaxf(most, score);
    if (k == label) own = score;
  });
  scored.log_divisors[pixel] = label < 0 ? 0 : most + logf(sum);
  losses[pixel] = label < 0 ? 0 : most - own + logf(sum);
}

__device__ float Probability(const Scored& scored, const Cell& cell, int pixel) {
  return __expf(cell.Sample<OneClass>(scored.scores)[0] - scored.log_divisors[pixel]);
}

__global__ void ProbabilitiesKernel(Scored scored, double* sums) {
  float sum = 0;
  if (OneClass::First() < scored.scores.channels) {
    ForOwnPixels(LabelsOf(scored), [&](int pixel) {
      if (scored.labels[pixel] >= 0) sum += Probability(scored, CellOf(scored, pixel), pixel);
    });
  }
  AddUp<OneClass>([&](int) { return sum; }, scored.scores.channels, sums);
}

// Each pixel's mean of the class sums' gradients, weighted by its probabilities.
__global__ void MeanGradientKernel(Scored scored, const float* of_class_sums, float* means) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= LabelsOf(scored)) return;
  float mean = 0;
  ForClasses(scored, pixel, [&](int k, float score) {
    mean = fmaf(__expf(score - scored.log_divisors[pixel]), of_class_sums[k], mean);
  });
  means[pixel] = mean;
}

__global__ void GradientKernel(Scored scored, const float* of_losses, const float* of_class_sums,
                               const float* means, Map tall) {
  const Axes& axes = scored.axes;
  const int k = OneClass::First();
  const auto gradient_at = [&](int image, int y, int x) {
    const int pixel = (image * axes.rows.outputs + y) * axes.columns.outputs + x;
    const int label = scored.labels[pixel];
    const float probability = Probability(scored, {scored.scores, axes, image, y, x}, pixel);
    float gradient = of_losses[pixel] * (k == label ? probability - 1 : probability);
    if (of_class_sums != nullptr) gradient += probability * (of_class_sums[k] - means[pixel]);
    return OneClass{{label < 0 ? 0 : gradient}};
  };
  GatherGradient<OneClass>({.columns = axes.columns}, gradient_at, tall);
}

int BlocksFor(const Scored& scored) { return (LabelsOf(scored) + kThreads - 1) / kThreads; }

}  // namespace

void CrossEntropy(const Scored& scored, float* losses, cudaStream_t stream) {
  CrossEntropyKernel<<<BlocksFor(scored), kThreads, 0, stream>>>(scored, losses);
}

void SumProbabilities(const Scored& scored, double* sums, cudaStream_t stream) {
  const Grid grid = GridFor<OneClass>(LabelsOf(scored), scored.scores.channels, 8);
  ProbabilitiesKernel<<<grid.blocks, grid.threads, 0, stream>>>(scored, sums);
}

void CrossEntropyGradient(const Scored& scored, const float* of_losses, const float* of_class_sums,
                          float* scratch, const Map& tall, cudaStream_t stream) {
  if (of_class_sums != nullptr) {
    MeanGradientKernel<<<BlocksFor(scored), kThreads, 0, stream>>>(scored, of_class_sums, scratch);
  }
  const Grid grid = GridFor<OneClass>(tall.pixels(), tall.channels, 1);
  GradientKernel<<<grid.blocks, grid.threads, 0, stream>>>(scored, of_losses, of_class_sums,
                                                           scratch, tall);
}

}  // namespace fcnseg::cuda
