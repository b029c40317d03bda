#pragma once

#include <cuda_bf16.h>

#include <algorithm>
#include <initializer_list>

#include "torch/cuda/launches.h"

// How threads share a map: each keeps to a few neighbouring channels, and strides over the pixels.
namespace fcnseg::cuda {

inline constexpr int kThreads = 256;

// A thread's channels of one pixel.
template <typename T, int kCount>
struct Lanes {
  static constexpr int kSize = kCount;
  struct alignas(sizeof(T) * kCount) Stored {
    T values[kCount];
  };

  __device__ static int First() { return (blockIdx.x * blockDim.x + threadIdx.x) * kCount; }

  __device__ static Stored* At(const Map& map, int pixel) {
    return reinterpret_cast<Stored*>(static_cast<T*>(map.data) + pixel * map.stride + First());
  }

  // From `value_of(lane)`.
  template <typename ValueOf>
  __device__ static Lanes Of(const ValueOf& value_of) {
    Lanes lanes;
#pragma unroll
    for (int i = 0; i < kCount; ++i) lanes[i] = value_of(i);
    return lanes;
  }

  __device__ static Lanes Load(const Map& map, int pixel) {
    const Stored stored = *At(map, pixel);
    return Of([&](int i) { return static_cast<float>(stored.values[i]); });
  }

  __device__ static Lanes Load(const float* by_channel) {
    return Of([&](int i) { return by_channel[First() + i]; });
  }

  __device__ void Store(const Map& map, int pixel) const {
    Stored stored;
#pragma unroll
    for (int i = 0; i < kCount; ++i) stored.values[i] = static_cast<T>(values[i]);
    *At(map, pixel) = stored;
  }

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }

  float values[kCount] = {};
};

template <typename Visit>
__device__ void ForOwnPixels(int pixels, const Visit& visit) {
  const int step = gridDim.y * blockDim.y;
  for (int pixel = blockIdx.y * blockDim.y + threadIdx.y; pixel < pixels; pixel += step) {
    visit(pixel);
  }
}

struct Place {
  __device__ Place(int pixel, int height, int width)
      : x(pixel % width), y(pixel / width % height), image(pixel / width / height) {}
  __device__ Place(int pixel, const Map& map) : Place(pixel, map.height, map.width) {}
  int x;
  int y;
  int image;
};

__device__ inline int PixelAt(const Map& map, int image, int y, int x) {
  return (image * map.height + y) * map.width + x;
}

// Adds up `value_of(lane)` over the block's pixels, and then onto `sums`, by channel. Every thread
// of the block must call it.
template <typename L, typename ValueOf>
__device__ void AddUp(const ValueOf& value_of, int channels, double* sums) {
  __shared__ double parts[kThreads * L::kSize];
  const int width = blockDim.x * L::kSize;
#pragma unroll
  for (int i = 0; i < L::kSize; ++i) {
    parts[threadIdx.y * width + threadIdx.x * L::kSize + i] = value_of(i);
  }
  __syncthreads();
  const int column = threadIdx.y * blockDim.x + threadIdx.x;
  if (const int channel = blockIdx.x * width + column; column < width && channel < channels) {
    double sum = 0;
    for (unsigned row = 0; row < blockDim.y; ++row) sum += parts[row * width + column];
    atomicAdd(&sums[channel], sum);
  }
  __syncthreads();
}

struct Grid {
  dim3 blocks;
  dim3 threads;
};

template <typename L>
Grid GridFor(int pixels, int channels, int pixels_each) {
  // A block's row covers a line of the cache. More blocks would only add to the atomic sums.
  constexpr int kMostBlocks = 1024;
  const int groups = channels / L::kSize;
  const int across = std::min(groups, L::kSize == 1 ? 32 : 8);
  const int down = kThreads / across;
  const int columns = (groups + across - 1) / across;
  const int rows = std::clamp(pixels / (down * pixels_each), 1, kMostBlocks / columns + 1);
  return {dim3(columns, rows), dim3(across, down)};
}

// Calls launch(lanes, grid), with the widest lanes that suit the maps, for the first one's pixels.
// Each thread gets at least `pixels_each`, to pay for what it does once.
template <typename Launch>
void WithLanes(std::initializer_list<Map> maps, int pixels_each, const Launch& launch) {
  constexpr int kBytes = 16;
  const Map& first = *maps.begin();
  const int count = kBytes / (first.narrow ? 2 : 4);
  const bool aligned = std::all_of(maps.begin(), maps.end(), [&](const Map& map) {
    return reinterpret_cast<std::uintptr_t>(map.data) % kBytes == 0 && map.channels % count == 0 &&
           map.stride % count == 0;
  });
  const auto with = [&](auto lanes) {
    launch(lanes, GridFor<decltype(lanes)>(first.pixels(), first.channels, pixels_each));
  };
  if (first.narrow) {
    aligned ? with(Lanes<__nv_bfloat16, 8>()) : with(Lanes<__nv_bfloat16, 1>());
  } else {
    aligned ? with(Lanes<float, 4>()) : with(Lanes<float, 1>());
  }
}

}  // namespace fcnseg::cuda
