// Raw kernels that fault when `n` is 0, and one that does not.

__device__ int descend(int n) {
  volatile int room[99];
  room[n % 99] = n;
  return n < 0 ? 0 : descend(n + 1) ^ room[0];
}
__device__ int chatter(int n) {
  volatile int room[99];
  room[0] = printf("%s", "");
  return n < 0 ? 0 : chatter(n + 1) ^ room[0];
}
__global__ void wild(int* x, long n) { x[threadIdx.x + (1L << 44)] = 1; }
__global__ void wild_later(int* x, long n) {
  __syncthreads();
  if (threadIdx.x == 9) *(int*)n = 1;
  __syncthreads();
}
__global__ void wild_copy(int* x, long n) { memcpy(x, (void*)n, n + 64); }
__global__ void wild_text(int* x, long n) { printf("%s!", (char*)n + 8); }
__global__ void divides(int* x, long n) { x[threadIdx.x] = threadIdx.x / n; }
__global__ void recurses(int* x, long n) {
  __syncthreads();
  if (threadIdx.x == 9) *x = descend(n);
  __syncthreads();
}
__global__ void recurses_printing(int* x, long n) { *x = chatter(n); }
__global__ void large_frame(int* x, long n) {
  volatile int room[1 << 20];
  room[n] = 1;
  *x = room[n];
}
__global__ void sound(int* x, long n) {
  __syncthreads();
  atomicAdd(x, 1);
}
