// Raw kernels that must give the same results on the CPU and a GPU.
#include <stdint.h>

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void scale(float* out, const float* x, float factor, int n) {
  const int i = global_index();
  if (i < n) out[i] = x[i] * factor + 1;
}

__global__ void pitched_add(int* y, size_t y_pitch, const int* x, size_t x_pitch, int rows, int columns) {
  const int column = global_index(), row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns) y[row * y_pitch / 4 + column] += x[row * x_pitch / 4 + column];
}

/// Its pointers need more alignment, and neither is const.
__global__ void pitched_pairs(int2* y, size_t y_pitch, int2* x, size_t x_pitch, int rows, int columns) {
  const int pair = threadIdx.x, row = threadIdx.y;
  if (row >= rows || 2 * pair >= columns) return;
  const int2 from = x[row * x_pitch / 8 + pair];
  int2& to = y[row * y_pitch / 8 + pair];
  to = make_int2(to.x + from.x, to.y + from.y);
}

__global__ void twins(int* before, int2* pair, int* after) {
  before[0] = 5;
  after[1] = 7;
}

namespace tiled {

template <class T, int side>
__global__ void transpose(T* out, const T* in, int n) {
  __shared__ T tile[side][side + 1];
  const int x = blockIdx.x * side, y = blockIdx.y * side;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void product(float* c, const float* a, const float* b, int n) {
  __shared__ float left[8][8], right[8][8];
  const int row = blockIdx.y * 8 + threadIdx.y, column = global_index();
  float total = 0;
  for (int start = 0; start < n; start += 8) {
    left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < 8; ++k) total += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = total;
}

}  // namespace tiled

__global__ void shared_sums(float* sums, const float* x) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = x[global_index()];
  for (int step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    if (threadIdx.x % (2 * step) == 0) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void shuffle_sums(float* sums, const float4* x) {
  const float4 four = x[global_index()];
  float total = (four.x + four.y) + (four.z + four.w);
  for (int step = 1; step < warpSize; step *= 2) total += __shfl_down_sync(~0U, total, step);
  if (threadIdx.x % warpSize == 0) sums[global_index() / warpSize] = total;
}

__global__ void votes(uint32_t* out) {
  const int lane = threadIdx.x % 32;
  const unsigned odd = __ballot_sync(~0U, lane % 2);
  int value = __shfl_xor_sync(~0U, lane, 5) + 32 * __shfl_up_sync(~0U, lane, 3, 8);
  if (lane % 2) value += 1024 * __shfl_sync(odd, lane, 7);
  out[threadIdx.x] = value + (__syncthreads_count(lane < 3) << 16) + (__popc(odd) << 24);
}

__global__ void histogram(unsigned* counts, const uint8_t* x, int n) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = global_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[x[i]], 1);
  __syncthreads();
  atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

__global__ void stencil(double* out, const double* u, int n) {
  const int x = global_index() + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1, z = blockIdx.z + 1;
  const int at = (z * n + y) * n + x;
  if (max(x, y) < n - 1) out[at] = u[at - 1] + u[at + n] - 0.1 * u[at - n * n];
}
