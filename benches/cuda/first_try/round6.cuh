// The twins of first_try/src/round6.rs.

__global__ void sddmm(const int* __restrict__ rows, const int* __restrict__ cols, const float* __restrict__ values,
                      const float* __restrict__ left, const float* __restrict__ right, int features, int n,
                      float* __restrict__ products) {
    int entry = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    if (entry >= n) return;
    const float *a = left + rows[entry] * features, *b = right + cols[entry] * features;
    float sum = 0;
    for (int k = lane; k < features; k += 32) sum += a[k] * b[k];
    sum = warp_sum(sum);
    if (lane == 0) products[entry] = values[entry] * sum;
}
EXPORT(sddmm)

__global__ void seismic(const float* __restrict__ before, const float* __restrict__ now,
                        const float* __restrict__ speeds, int depth, int height, int width,
                        float* __restrict__ next) {
    constexpr int REACH = 4;
    constexpr float weights[REACH + 1] = {-205.0f / 72, 1.6f, -0.2f, 8.0f / 315, -1.0f / 560};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= width || y >= height || z >= depth) return;
    int plane = height * width, i = z * plane + y * width + x;
    if (x < REACH || y < REACH || z < REACH || x + REACH >= width || y + REACH >= height || z + REACH >= depth) {
        next[i] = 0;
        return;
    }
    float centre = now[i], speed = speeds[i], laplacian = 3 * weights[0] * centre;
#pragma unroll
    for (int r = 1; r <= REACH; r++) {
        laplacian += weights[r] * (now[i - r] + now[i + r] + now[i - r * width] + now[i + r * width] +
                                   now[i - r * plane] + now[i + r * plane]);
    }
    next[i] = 2 * centre - before[i] + speed * speed * laplacian;
}
EXPORT(seismic)

__device__ inline int mirror(int at, int len) { return min(abs(at), 2 * (len - 1) - abs(at)); }
__device__ inline uint8_t from_sixteenths(int sum) { return min(max((sum + 8) >> 4, 0), 255); }

__global__ void demosaic(const uint8_t* __restrict__ mosaic, int rows, int cols, uchar4* __restrict__ image) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    auto at = [&](int down, int across) -> int {
        return mosaic[mirror(row + down, rows) * cols + mirror(col + across, cols)];
    };
    int centre = at(0, 0);
    int near_x = at(0, -1) + at(0, 1), near_y = at(-1, 0) + at(1, 0);
    int far_x = at(0, -2) + at(0, 2), far_y = at(-2, 0) + at(2, 0);
    int corners = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1);

    int own = 16 * centre;
    int green = 8 * centre + 4 * (near_x + near_y) - 2 * (far_x + far_y);
    int beside = 10 * centre + 8 * near_x - 2 * (corners + far_x) + far_y;
    int above = 10 * centre + 8 * near_y - 2 * (corners + far_y) + far_x;
    int opposite = 12 * centre + 4 * corners - 3 * (far_x + far_y);
    bool odd_row = row & 1, odd_col = col & 1;
    int r = odd_row ? (odd_col ? opposite : above) : (odd_col ? beside : own);
    int g = odd_row == odd_col ? green : own;
    int b = odd_row ? (odd_col ? own : beside) : (odd_col ? above : opposite);
    image[row * cols + col] = make_uchar4(from_sixteenths(r), from_sixteenths(g), from_sixteenths(b), 255);
}
EXPORT(demosaic)

struct __align__(8) Vertex {
    float3 position, normal;
};

// Each bone is four columns.
__global__ void skinning(const float4* __restrict__ bones, const Vertex* __restrict__ vertices,
                         const uchar4* __restrict__ joints, const float4* __restrict__ weights, int n,
                         Vertex* __restrict__ posed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uchar4 joint = joints[i];
    float4 weight = weights[i];
    float3 blend[4];
#pragma unroll
    for (int c = 0; c < 4; c++) {
        blend[c] = xyz(bones[4 * joint.x + c]) * weight.x + xyz(bones[4 * joint.y + c]) * weight.y +
                   xyz(bones[4 * joint.z + c]) * weight.z + xyz(bones[4 * joint.w + c]) * weight.w;
    }
    auto turn = [&](float3 v) { return blend[0] * v.x + blend[1] * v.y + blend[2] * v.z; };
    Vertex vertex = vertices[i];
    posed[i] = {turn(vertex.position) + blend[3], normalize(turn(vertex.normal))};
}
EXPORT(skinning)

constexpr int CAPACITIES = 1024, KNAPSACK_BLOCK = 256;

struct __align__(8) Item {
    int weight;
    unsigned value;
};

__global__ void __launch_bounds__(KNAPSACK_BLOCK)
    knapsack(const Item* __restrict__ items, int count, unsigned* __restrict__ worths) {
    __shared__ unsigned tables[2][CAPACITIES];
    int problem = blockIdx.x, t = threadIdx.x;
#pragma unroll
    for (int base = 0; base < CAPACITIES; base += KNAPSACK_BLOCK) tables[0][base + t] = 0;
    __syncthreads();
    for (int step = 0; step < count; step++) {
        Item item = items[problem * count + step];
        const unsigned* old = tables[step & 1];
        unsigned* next = tables[(step + 1) & 1];
#pragma unroll
        for (int base = 0; base < CAPACITIES; base += KNAPSACK_BLOCK) {
            int room = base + t;
            next[room] = max(old[room], room >= item.weight ? old[room - item.weight] + item.value : 0u);
        }
        __syncthreads();
    }
#pragma unroll
    for (int base = 0; base < CAPACITIES; base += KNAPSACK_BLOCK) {
        worths[problem * CAPACITIES + base + t] = tables[count & 1][base + t];
    }
}
EXPORT(knapsack)

__device__ inline float decimal(const uint8_t* __restrict__ text, int at, int end, float missing) {
    bool negative = at < end && text[at] == '-', point = false;
    at += negative;
    if (at >= end) return missing;
    float number = 0, scale = 1;
    for (; at < end; at++) {
        unsigned byte = text[at], digit = byte - '0';
        if (digit < 10) {
            number = number * 10 + digit;
            if (point) scale *= 10;
        } else if (byte == '.' && !point) {
            point = true;
        } else {
            return missing;
        }
    }
    return (negative ? -number : number) / scale;
}

__global__ void parse_csv(const uint8_t* __restrict__ text, const int* __restrict__ starts, float missing, int n,
                          int cols, float* __restrict__ table) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int at = starts[i], end = starts[i + 1] - 1;
    for (int col = 0; col < cols; col++) {
        int stop = at;
        while (stop < end && text[stop] != ',') stop++;
        table[i * cols + col] = decimal(text, at, stop, missing);
        at = stop + 1;
    }
}
EXPORT(parse_csv)

struct Xoshiro {
    uint4 state;

    __device__ float uniform() {
        unsigned a = state.x, b = state.y, c = state.z, d = state.w;
        state = {a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 9), rotate_left(b ^ d, 11)};
        return float(((a + d) >> 8) + 1) * (1.0f / 16777216);
    }
};

// An escape has the reflected share in `x`, and the transmitted one in `y`.
__global__ void photons(const uint4* __restrict__ seeds, float thickness, float albedo, float g, int collisions,
                        int n, float2* __restrict__ escapes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Xoshiro random = {seeds[i]};
    float2 escape = {};
    float depth = 0, heading = 1, weight = 1;
    for (int k = 0; k < collisions; k++) {
        depth -= heading * logf(random.uniform());
        if (depth < 0) {
            escape.x = weight;
            break;
        }
        if (depth > thickness) {
            escape.y = weight;
            break;
        }
        weight *= albedo;
        float ratio = (1 - g * g) / (1 - g + 2 * g * random.uniform());
        float cosine = (1 + g * g - ratio * ratio) / (2 * g);
        float sines = sqrtf(fmaxf((1 - heading * heading) * (1 - cosine * cosine), 0));
        heading = heading * cosine + sines * cosf(6.2831855f * random.uniform());
    }
    escapes[i] = escape;
}
EXPORT(photons)

constexpr int SIGNAL_LEN = 1024, WAVELET_BLOCK = 128;

__global__ void __launch_bounds__(WAVELET_BLOCK)
    wavelet(const float* __restrict__ signals, int levels, float* __restrict__ transforms) {
    constexpr float H0 = 0.4829629f, H1 = 0.8365163f, H2 = 0.22414386f, H3 = -0.12940952f;
    __shared__ float smooth[2][SIGNAL_LEN], details[SIGNAL_LEN];
    int start = blockIdx.x * SIGNAL_LEN, t = threadIdx.x;
#pragma unroll
    for (int base = 0; base < SIGNAL_LEN; base += WAVELET_BLOCK) smooth[0][base + t] = signals[start + base + t];
    __syncthreads();
    for (int level = 0; level < levels; level++) {
        const float* fine = smooth[level & 1];
        float* coarse = smooth[(level + 1) & 1];
        int len = SIGNAL_LEN >> level;
        for (int k = t; k < len / 2; k += WAVELET_BLOCK) {
            int wrapped = (2 * k + 2) & (len - 1);
            float a = fine[2 * k], b = fine[2 * k + 1], c = fine[wrapped], d = fine[wrapped + 1];
            coarse[k] = H0 * a + H1 * b + H2 * c + H3 * d;
            details[len / 2 + k] = H3 * a - H2 * b + H1 * c - H0 * d;
        }
        __syncthreads();
    }
#pragma unroll
    for (int base = 0; base < SIGNAL_LEN; base += WAVELET_BLOCK) {
        int i = base + t;
        transforms[start + i] = i < (SIGNAL_LEN >> levels) ? smooth[levels & 1][i] : details[i];
    }
}
EXPORT(wavelet)
