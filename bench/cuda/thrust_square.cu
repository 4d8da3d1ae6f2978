// Squares 2^27 floats from host to host with Thrust, reusing every buffer: a peer for the "through" rows.
// Build and run: nvcc -std=c++20 -O3 -arch=native thrust_square.cu -o square && ./square
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <cstdio>

#include "../timing.hpp"

struct Square {
  __device__ float operator()(float x) const { return x * x; }
};

int main() {
  std::vector<float> in(1 << 27, 3), out(in.size());
  thrust::device_vector<float> resident(in.size());
  const auto square = [&] {
    thrust::copy(in.begin(), in.end(), resident.begin());
    thrust::transform(resident.begin(), resident.end(), resident.begin(), Square());
    thrust::copy(resident.begin(), resident.end(), out.begin());
  };
  std::printf("Thrust: %.1f ms\n", time_by_turns({square})[0] * 1e3);
  return out.back() == 9 ? 0 : 1;
}
