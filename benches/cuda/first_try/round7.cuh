// The twins of first_try/src/round7.rs.

#include <cub/block/block_scan.cuh>

__global__ void random_walks(const int* __restrict__ starts, const int* __restrict__ targets,
                             const int* __restrict__ homes, uint64_t seed, int steps, int n,
                             int* __restrict__ walks) {
    int walker = blockIdx.x * blockDim.x + threadIdx.x;
    if (walker >= n) return;
    int home = homes[walker], node = home;
    uint64_t state = seed ^ walker;
    for (int step = 0; step < steps; step++) {
        state = state * 6364136223846793005ull + 1;
        int start = starts[node], degree = starts[node + 1] - start;
        node = degree > 0 ? targets[start + int(__umulhi(unsigned(state >> 32), degree))] : home;
        walks[step * n + walker] = node;
    }
}
EXPORT(random_walks)

// Water has its depth in `x`, and its discharge in `y` and `z`.
__device__ inline float3 flux_x(float3 water, float gravity) {
    float3 flux = water * (water.y / water.x);
    flux.y += 0.5f * gravity * (water.x * water.x);
    return flux;
}

__device__ inline float3 flux_y(float3 water, float gravity) {
    float3 flux = water * (water.z / water.x);
    flux.z += 0.5f * gravity * (water.x * water.x);
    return flux;
}

__global__ void shallow_water(const float3* __restrict__ old, float gravity, float ratio, int rows, int cols,
                              float3* __restrict__ next) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    int i = row * cols + col;
    auto beside = [&](bool inside, int step) {
        float3 water = old[inside ? i + step : i];
        return inside ? water : make_float3(water.x, -water.y, -water.z);
    };
    float3 west = beside(col > 0, -1), east = beside(col + 1 < cols, 1);
    float3 south = beside(row > 0, -cols), north = beside(row + 1 < rows, cols);
    float3 outflow = flux_x(east, gravity) - flux_x(west, gravity) + flux_y(north, gravity) - flux_y(south, gravity);
    next[i] = (west + east + south + north) * 0.25f - outflow * (0.5f * ratio);
}
EXPORT(shallow_water)

__global__ void __launch_bounds__(256)
    harris(const uint8_t* __restrict__ image, float k, int rows, int cols, float* __restrict__ responses) {
    __shared__ float pixels[14][38];
    __shared__ float2 gradients[12][36];
    int top = blockIdx.y * 8, left = blockIdx.x * 32, t = threadIdx.y * 32 + threadIdx.x;
    for (int i = t; i < 14 * 38; i += 256) {
        int y = i / 38, x = i % 38;
        int row = min(max(top + y - 3, 0), rows - 1), col = min(max(left + x - 3, 0), cols - 1);
        pixels[y][x] = image[row * cols + col] * (1.0f / 1020);
    }
    __syncthreads();
    for (int i = t; i < 12 * 36; i += 256) {
        int y = i / 36, x = i % 36;
        auto column = [&](int c) { return pixels[y][x + c] + 2 * pixels[y + 1][x + c] + pixels[y + 2][x + c]; };
        auto row = [&](int r) { return pixels[y + r][x] + 2 * pixels[y + r][x + 1] + pixels[y + r][x + 2]; };
        gradients[y][x] = {column(2) - column(0), row(2) - row(0)};
    }
    __syncthreads();
    int y = threadIdx.y, x = threadIdx.x;
    if (top + y >= rows || left + x >= cols) return;
    float xx = 0, xy = 0, yy = 0;
#pragma unroll
    for (int down = 0; down < 5; down++) {
#pragma unroll
        for (int across = 0; across < 5; across++) {
            float2 gradient = gradients[y + down][x + across];
            xx += gradient.x * gradient.x;
            xy += gradient.x * gradient.y;
            yy += gradient.y * gradient.y;
        }
    }
    responses[(top + y) * cols + left + x] = xx * yy - xy * xy - k * (xx + yy) * (xx + yy);
}
EXPORT(harris)

struct __align__(16) Parcel {
    float3 position;
    float density;
    float3 velocity;
    float pressure;
};

__global__ void sph(const Parcel* __restrict__ parcels, const int* __restrict__ starts, int side, float viscosity,
                    int n, float3* __restrict__ accelerations) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Parcel here = parcels[i];
    int cx = int(here.position.x), cy = int(here.position.y), cz = int(here.position.z);
    float3 force = {};
    for (int z = max(cz - 1, 0); z < min(cz + 2, side); z++) {
        for (int y = max(cy - 1, 0); y < min(cy + 2, side); y++) {
            const int* line = starts + (z * side + y) * side;
            for (int j = line[max(cx - 1, 0)], end = line[min(cx + 2, side)]; j < end; j++) {
                Parcel other = parcels[j];
                float3 apart = here.position - other.position;
                float squared = dot(apart, apart);
                if (squared > 0 && squared < 1) {
                    float distance = sqrtf(squared), overlap = 1 - distance;
                    float push = 0.5f * (here.pressure + other.pressure) * overlap / distance;
                    float3 drag = (other.velocity - here.velocity) * viscosity;
                    force += (apart * push + drag) * (overlap / other.density);
                }
            }
        }
    }
    accelerations[i] = force * (1 / here.density);
}
EXPORT(sph)

constexpr int STRAND_LEN = 64;

__global__ void __launch_bounds__(STRAND_LEN)
    nussinov(const uint8_t* __restrict__ strands, unsigned* __restrict__ pairs) {
    constexpr int SHORTEST_LOOP = 3;
    __shared__ unsigned table[STRAND_LEN][STRAND_LEN];
    const uint8_t* strand = strands + blockIdx.x * STRAND_LEN;
    int i = threadIdx.x, base = strand[i];
    table[i][i] = 0;
    for (int span = 1; span < STRAND_LEN; span++) {
        __syncthreads();
        int j = i + span;
        if (j < STRAND_LEN) {
            int sum = base + strand[j];
            unsigned best = span > SHORTEST_LOOP && (sum == 3 || sum == 5) ? table[i + 1][j - 1] + 1 : 0;
            for (int k = i; k < j; k++) best = max(best, table[i][k] + table[k + 1][j]);
            table[i][j] = best;
        }
    }
    if (i == 0) pairs[blockIdx.x] = table[0][STRAND_LEN - 1];
}
EXPORT(nussinov)

constexpr int SIGNATURE_LEN = 16;

struct __align__(16) Signature {
    unsigned least[SIGNATURE_LEN];
};

__device__ inline unsigned warp_min(unsigned x) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(~0u, x);
#else
    for (int bit = 16; bit > 0; bit /= 2) x = min(x, __shfl_xor_sync(~0u, x, bit));
    return x;
#endif
}

// A salt has its factor in `x`, and its offset in `y`.
__global__ void minhash(const uint8_t* __restrict__ text, const int* __restrict__ starts,
                        const uint2* __restrict__ salts, int n, Signature* __restrict__ signatures) {
    int i = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (i >= n) return;
    Signature own;
#pragma unroll
    for (int k = 0; k < SIGNATURE_LEN; k++) own.least[k] = UINT32_MAX;
    for (int at = starts[i] + lane, end = starts[i + 1]; at + 5 <= end; at += 32) {
        unsigned hash = 0x811c9dc5;
#pragma unroll
        for (int k = 0; k < 5; k++) hash = (hash ^ text[at + k]) * 0x01000193;
#pragma unroll
        for (int k = 0; k < SIGNATURE_LEN; k++) {
            uint2 salt = salts[k];
            own.least[k] = min(own.least[k], hash * (salt.x | 1) + salt.y);
        }
    }
#pragma unroll
    for (int k = 0; k < SIGNATURE_LEN; k++) own.least[k] = warp_min(own.least[k]);
    if (lane == 0) signatures[i] = own;
}
EXPORT(minhash)

// `value` is a leaf's prediction, or a split's threshold.
struct __align__(16) Node {
    int is_split;
    float value;
    int feature, left;
};

__global__ void forest(const Node* __restrict__ nodes, const int* __restrict__ roots, int trees,
                       const float* __restrict__ samples, int features, int n, float* __restrict__ chances) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* sample = samples + i * features;
    float margin = 0;
    for (int tree = 0; tree < trees; tree++) {
        Node node = nodes[roots[tree]];
        while (node.is_split) node = nodes[sample[node.feature] < node.value ? node.left : node.left + 1];
        margin += node.value;
    }
    chances[i] = 1 / (1 + expf(-margin));
}
EXPORT(forest)

constexpr int PAGE_NUMBERS = 256, PAGE_BYTES = 5 * PAGE_NUMBERS;

__global__ void __launch_bounds__(PAGE_NUMBERS)
    varints(const unsigned* __restrict__ numbers, uint8_t* __restrict__ pages) {
    using Scan = cub::BlockScan<int, PAGE_NUMBERS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    __shared__ uint8_t packed[PAGE_BYTES];
    int t = threadIdx.x;
    unsigned rest = numbers[blockIdx.x * PAGE_NUMBERS + t];
    int len = (31 - __clz(rest | 1)) / 7 + 1, end, total;
    Scan(storage).InclusiveSum(len, end, total);
    for (int at = end - len; at < end; at++, rest >>= 7) packed[at] = (rest & 0x7f) | (at + 1 < end ? 0x80 : 0);
    __syncthreads();
    uint8_t* page = pages + blockIdx.x * PAGE_BYTES;
#pragma unroll
    for (int base = 0; base < PAGE_BYTES; base += PAGE_NUMBERS) {
        page[base + t] = base + t < total ? packed[base + t] : 0;
    }
}
EXPORT(varints)
