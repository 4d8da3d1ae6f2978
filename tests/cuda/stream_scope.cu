// Twinfold between the launches of a CUDA program. Prints "ok" if the order held and nothing blocked.
#include <cstdio>
#include <twinfold/twinfold.hpp>

namespace tw = twinfold;

/// Starts only when the host lets it, so a call that waited for the stream would never return.
__global__ void fill(volatile int* go, float* image, std::size_t pitch) {
  while (*go == 0) {
  }
  image[blockIdx.x * pitch / sizeof(float) + threadIdx.x] = 3;
}

__global__ void add_one(float* total) { *total += 1; }

int main() {
  constexpr int rows = 200, columns = 80;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* pixels;
  std::size_t pitch;
  cudaMallocPitch(&pixels, &pitch, columns * sizeof(float), rows);
  int* go;
  cudaMallocHost(&go, sizeof(int));

  // The first round loads the kernels, which may wait for the device.
  for (const int is_open : {1, 0}) {
    *go = is_open;
    tw::Array total;
    {
      const tw::StreamScope scope(stream);
      fill<<<rows, columns, 0, stream>>>(go, pixels, pitch);
      tw::Array image = tw::view(
          pixels, {rows, columns},
          {.byte_strides = tw::Dims{static_cast<std::int64_t>(pitch), 4}, .device = tw::Device("cuda")});
      image *= 2;
      total = tw::sum(image);
      const tw::Export access(total);
      add_one<<<1, 1, 0, stream>>>(static_cast<float*>(access.data()));
    }
    *static_cast<volatile int*>(go) = 1;
    if (total.item<float>() != 6 * rows * columns + 1) return 1;
  }
  std::puts("ok");
}
