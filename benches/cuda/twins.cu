// The twins of the kernels in kernels/src/twins and kernels/src/indexed.rs: the same algorithms,
// with no bounds checks, 32-bit indices, `__restrict__` and fixed block sizes.

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#define IN const float* __restrict__
#define OUT float* __restrict__

constexpr int BLOCK = 256;
constexpr int TILE = 32;

template <class Vector, class T>
__device__ Vector load4(const T* __restrict__ values, unsigned start, unsigned n) {
    if (start + 4 <= n) return *reinterpret_cast<const Vector*>(values + start);
    auto at = [&](unsigned i) { return i < n ? values[i] : T(0); };
    return {at(start), at(start + 1), at(start + 2), T(0)};
}

template <class Vector, class T>
__device__ void store4(T* __restrict__ values, unsigned start, unsigned n, Vector v) {
    if (start + 4 <= n) {
        *reinterpret_cast<Vector*>(values + start) = v;
        return;
    }
    if (start < n) values[start] = v.x;
    if (start + 1 < n) values[start + 1] = v.y;
    if (start + 2 < n) values[start + 2] = v.z;
}

__global__ void __launch_bounds__(BLOCK) vector_add(IN a, IN b, unsigned n, OUT c) {
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

__global__ void __launch_bounds__(BLOCK) vector_add_wide(IN a, IN b, unsigned n, OUT c) {
    unsigned start = 4 * (blockIdx.x * BLOCK + threadIdx.x);
    float4 x = load4<float4>(a, start, n), y = load4<float4>(b, start, n);
    store4(c, start, n, float4{x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w});
}

__global__ void saxpy(float a, IN x, unsigned n, OUT y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void __launch_bounds__(BLOCK)
    mandelbrot(float step, unsigned limit, unsigned rows, unsigned cols, unsigned* __restrict__ picture) {
    unsigned row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
    if (row >= rows || col >= cols) return;
    float re = col * step - 2.0f, im = row * step - 1.25f, x = 0, y = 0;
    unsigned turns = 0;
    // `#pragma unroll 4` makes this loop slower.
    for (; turns < limit && x * x + y * y <= 4.0f; ++turns) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
    }
    picture[row * cols + col] = turns;
}

__global__ void __launch_bounds__(BLOCK)
    black_scholes(IN spots, IN strikes, IN times, float rate, float volatility, unsigned n, OUT prices) {
    unsigned i = blockIdx.x * BLOCK + threadIdx.x;
    if (i >= n) return;
    auto normal = [](float d) { return 0.5f * erfcf(-d * 0.70710678f); };
    float spot = spots[i], strike = strikes[i], years = times[i];
    float spread = volatility * sqrtf(years);
    float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    float discounted = strike * expf(-rate * years);
    float call = spot * normal(d1) - discounted * normal(d1 - spread);
    prices[i] = call;
    prices[n + i] = call - spot + discounted;
}

__global__ void __launch_bounds__(BLOCK) transpose(IN input, int rows, int cols, OUT output) {
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * TILE, col = blockIdx.y * TILE;
#pragma unroll
    for (int i = 0; i < TILE; i += 8)
        if (row + y + i < rows && col + x < cols) tile[y + i][x] = input[(row + y + i) * cols + col + x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TILE; i += 8)
        if (col + y + i < cols && row + x < rows) output[(col + y + i) * rows + row + x] = tile[x][y + i];
}

__global__ void __launch_bounds__(BLOCK) matmul_naive(IN a, IN b, int rows, int depth, int cols, OUT c) {
    int row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
    if (row >= rows || col >= cols) return;
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[row * depth + k] * b[k * cols + col];
    c[row * cols + col] = sum;
}

__global__ void __launch_bounds__(TILE * TILE) matmul_tiled(IN a, IN b, int rows, int depth, int cols, OUT c) {
    __shared__ __align__(16) float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < depth; start += TILE) {
        a_tile[y][x] = row < rows && start + x < depth ? a[row * depth + start + x] : 0.0f;
        b_tile[y][x] = start + y < depth && col < cols ? b[(start + y) * cols + col] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < rows && col < cols) c[row * cols + col] = sum;
}

__global__ void __launch_bounds__(BLOCK) stencil(IN old, int rows, int cols, OUT next) {
    int row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x, i = row * cols + col;
    if (row >= rows || col >= cols) return;
    bool inside = row > 0 && col > 0 && row + 1 < rows && col + 1 < cols;
    next[i] = inside ? 0.2f * (old[i] + (old[i - 1] + old[i + 1]) + old[i - cols] + old[i + cols]) : old[i];
}

__global__ void __launch_bounds__(BLOCK) reduction(IN values, unsigned n, OUT sums) {
    using Reduce = cub::BlockReduce<float, BLOCK>;
    __shared__ Reduce::TempStorage storage;
    float sum = 0;
    for (unsigned start = 4 * (blockIdx.x * BLOCK + threadIdx.x); start < n; start += 4 * BLOCK * gridDim.x) {
        float4 v = load4<float4>(values, start, n);
        sum += (v.x + v.y) + (v.z + v.w);
    }
    sum = Reduce(storage).Sum(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void __launch_bounds__(BLOCK) scan(const unsigned* __restrict__ values, unsigned n, unsigned* __restrict__ sums) {
    using Scan = cub::BlockScan<unsigned, BLOCK, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    unsigned start = 4 * (blockIdx.x * BLOCK + threadIdx.x);
    uint4 v = load4<uint4>(values, start, n);
    unsigned own[4] = {v.x, v.y, v.z, v.w};
    Scan(storage).InclusiveSum(own, own);
    store4(sums, start, n, uint4{own[0], own[1], own[2], own[3]});
}

__global__ void __launch_bounds__(BLOCK) histogram(const unsigned* __restrict__ words, unsigned n, unsigned* counts) {
    __shared__ unsigned bins[BLOCK];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = blockIdx.x * BLOCK + threadIdx.x; i < n; i += BLOCK * gridDim.x) {
        unsigned word = words[i];
#pragma unroll
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(&bins[word >> shift & 255], 1);
    }
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

__global__ void __launch_bounds__(BLOCK) nbody(const float4* __restrict__ bodies, int n, float4* __restrict__ accelerations) {
    __shared__ float4 tile[BLOCK];
    int i = blockIdx.x * BLOCK + threadIdx.x;
    float4 own = i < n ? bodies[i] : float4{}, sum{};
    for (int start = 0; start < n; start += BLOCK) {
        tile[threadIdx.x] = start + threadIdx.x < n ? bodies[start + threadIdx.x] : float4{};
        __syncthreads();
#pragma unroll 16
        for (int j = 0; j < BLOCK; ++j) {
            float4 other = tile[j];
            float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-2f);
            float pull = other.w * inverse * inverse * inverse;
            sum = {sum.x + dx * pull, sum.y + dy * pull, sum.z + dz * pull, 0};
        }
        __syncthreads();
    }
    if (i < n) accelerations[i] = sum;
}

// `shape` is the grid's x and y, then the block's.
#define EXPORT(kernel)                                                                          \
    extern "C" int launch_##kernel(cudaStream_t stream, const unsigned* shape, void** args) {   \
        dim3 grid(shape[0], shape[1]), block(shape[2], shape[3]);                               \
        return cudaLaunchKernel(reinterpret_cast<void*>(kernel), grid, block, args, 0, stream); \
    }

EXPORT(vector_add)
EXPORT(vector_add_wide)
EXPORT(saxpy)
EXPORT(mandelbrot)
EXPORT(black_scholes)
EXPORT(transpose)
EXPORT(matmul_naive)
EXPORT(matmul_tiled)
EXPORT(stencil)
EXPORT(reduction)
EXPORT(scan)
EXPORT(histogram)
EXPORT(nbody)
