// The twins of first_try/src/round8.rs.

__global__ void colouring(const int* __restrict__ starts, const int* __restrict__ targets,
                          const int* __restrict__ old, int n, int* __restrict__ next) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= n) return;
    int own = old[node];
    uint64_t taken = 0;
    bool clashes = false;
    for (int edge = starts[node], end = starts[node + 1]; edge < end; edge++) {
        int other = targets[edge], colour = old[other];
        taken |= 1ull << colour;
        clashes |= colour == own && other < node;
    }
    next[node] = clashes ? __ffsll(~taken) - 1 : own;
}
EXPORT(colouring)

// The sizes are those of the coarse grid.
__global__ void restriction(const double* __restrict__ fine, int depth, int height, int width,
                            double* __restrict__ coarse) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= width || y >= height || z >= depth) return;
    const double weights[] = {0.25, 0.5, 0.25};
    double sum = 0;
#pragma unroll
    for (int k = 0; k < 3; k++) {
#pragma unroll
        for (int j = 0; j < 3; j++) {
            const double* line = fine + ((2 * z + k) * (2 * height + 1) + 2 * y + j) * (2 * width + 1) + 2 * x;
            sum += weights[k] * weights[j] * (weights[0] * line[0] + weights[1] * line[1] + weights[2] * line[2]);
        }
    }
    coarse[(z * height + y) * width + x] = sum;
}
EXPORT(restriction)

__global__ void kuwahara(const uchar4* __restrict__ image, int rows, int cols, uchar4* __restrict__ painted) {
    constexpr int RADIUS = 3, AREA = (RADIUS + 1) * (RADIUS + 1);
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    unsigned least = UINT32_MAX;
    uchar4 best = image[row * cols + col];
#pragma unroll
    for (int square = 0; square < 4; square++) {
        int top = row + (square / 2 - 1) * RADIUS, left = col + (square % 2 - 1) * RADIUS;
        unsigned r = 0, g = 0, b = 0, squares = 0;
#pragma unroll
        for (int dy = 0; dy <= RADIUS; dy++) {
            int y = min(max(top + dy, 0), rows - 1);
#pragma unroll
            for (int dx = 0; dx <= RADIUS; dx++) {
                uchar4 pixel = image[y * cols + min(max(left + dx, 0), cols - 1)];
                r += pixel.x, g += pixel.y, b += pixel.z;
                squares += pixel.x * pixel.x + pixel.y * pixel.y + pixel.z * pixel.z;
            }
        }
        unsigned spread = AREA * squares - (r * r + g * g + b * b);
        if (spread < least) {
            least = spread;
            best = make_uchar4(r / AREA, g / AREA, b / AREA, best.w);
        }
    }
    painted[row * cols + col] = best;
}
EXPORT(kuwahara)

struct __align__(16) Charge {
    float3 position;
    float charge;
    float3 velocity;
    float mass;
};

__global__ void boris(const Charge* __restrict__ old, float3 electric, float dt, int steps, int n,
                      Charge* __restrict__ next) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Charge particle = old[i];
    float kick = 0.5f * dt * particle.charge / particle.mass;
    for (int step = 0; step < steps; step++) {
        float3 at = particle.position;
        float3 turn = make_float3(-at.x * at.z, -at.y * at.z, 1 + at.z * at.z) * kick;
        float3 before = particle.velocity + electric * kick;
        float3 midway = before + cross(before, turn);
        float3 after = before + cross(midway, turn) * (2 / (1 + dot(turn, turn)));
        particle.velocity = after + electric * kick;
        particle.position += particle.velocity * dt;
    }
    next[i] = particle;
}
EXPORT(boris)

constexpr int GRAPH_NODES = 32, GRAPH_BLOCK_ROWS = 8;

__global__ void __launch_bounds__(GRAPH_NODES * GRAPH_BLOCK_ROWS)
    floyd_warshall(const float* __restrict__ lengths, float* __restrict__ distances) {
    __shared__ float best[GRAPH_NODES][GRAPH_NODES];
    int to = threadIdx.x, y = threadIdx.y, start = blockIdx.z * GRAPH_NODES * GRAPH_NODES;
#pragma unroll
    for (int base = 0; base < GRAPH_NODES; base += GRAPH_BLOCK_ROWS) {
        int from = base + y;
        best[from][to] = from == to ? 0 : lengths[start + from * GRAPH_NODES + to];
    }
    __syncthreads();
    for (int via = 0; via < GRAPH_NODES; via++) {
        float onward = best[via][to];
#pragma unroll
        for (int base = 0; base < GRAPH_NODES; base += GRAPH_BLOCK_ROWS) {
            float detour = best[base + y][via] + onward;
            if (detour < best[base + y][to]) best[base + y][to] = detour;
        }
        __syncthreads();
    }
#pragma unroll
    for (int base = 0; base < GRAPH_NODES; base += GRAPH_BLOCK_ROWS) {
        distances[start + (base + y) * GRAPH_NODES + to] = best[base + y][to];
    }
}
EXPORT(floyd_warshall)

__global__ void back_projection(const float* __restrict__ sinogram, const float2* __restrict__ directions, int views,
                                int bins, int rows, int cols, float* __restrict__ image) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= cols) return;
    float x = col - 0.5f * (cols - 1), y = row - 0.5f * (rows - 1), axis = 0.5f * (bins - 1), sum = 0;
    for (int view = 0; view < views; view++) {
        float2 direction = directions[view];
        float at = x * direction.x + y * direction.y + axis;
        const float* pair = sinogram + view * bins + int(at);
        sum += pair[0] + (pair[1] - pair[0]) * (at - truncf(at));
    }
    image[row * cols + col] = sum * 3.14159265f / views;
}
EXPORT(back_projection)

struct __align__(16) Volume {
    float3 low;
    int first;
    float3 high;
    uint16_t count, axis;
};

struct __align__(8) Beam {
    float3 origin, direction;
};

// Infinity if the beam misses the triangle.
__device__ inline float meets(Beam beam, const float3* __restrict__ corners) {
    float3 a = corners[0], ab = corners[1] - a, ac = corners[2] - a, from_a = beam.origin - a;
    float3 p = cross(beam.direction, ac);
    float scale = 1 / dot(ab, p), u = dot(from_a, p) * scale;
    if (!(u >= 0 && u <= 1)) return INFINITY;
    float3 q = cross(from_a, ab);
    float v = dot(beam.direction, q) * scale, distance = dot(ac, q) * scale;
    return v >= 0 && u + v <= 1 && distance > 0 ? distance : INFINITY;
}

__global__ void bvh(const Volume* __restrict__ volumes, const float3* __restrict__ corners,
                    const Beam* __restrict__ beams, float far, int n, float* __restrict__ distances) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Beam beam = beams[i];
    float3 direction = beam.direction, inverse = {1 / direction.x, 1 / direction.y, 1 / direction.z};
    int stack[32], pending = 1;
    stack[0] = 0;
    float nearest = far;
    while (pending > 0) {
        Volume volume = volumes[stack[--pending]];
        float3 a = (volume.low - beam.origin) * inverse, b = (volume.high - beam.origin) * inverse;
        float enters = fmaxf(fmaxf(fminf(a.x, b.x), fminf(a.y, b.y)), fminf(a.z, b.z));
        float leaves = fminf(fminf(fmaxf(a.x, b.x), fmaxf(a.y, b.y)), fmaxf(a.z, b.z));
        if (fmaxf(enters, 0) > fminf(leaves, nearest)) continue;
        if (volume.count > 0) {
            for (int k = 0; k < volume.count; k++) {
                nearest = fminf(nearest, meets(beam, corners + 3 * (volume.first + k)));
            }
        } else {
            int backwards = (volume.axis == 0 ? direction.x : volume.axis == 1 ? direction.y : direction.z) < 0;
            stack[pending++] = volume.first + 1 - backwards;
            stack[pending++] = volume.first + backwards;
        }
    }
    distances[i] = nearest;
}
EXPORT(bvh)

__device__ inline unsigned philox(unsigned left, unsigned right, unsigned key) {
#pragma unroll
    for (int round = 0; round < 10; round++, key += 0x9e3779b9) {
        uint64_t product = uint64_t(left) * 0xd256d193;
        left = unsigned(product >> 32) ^ key ^ right;
        right = unsigned(product);
    }
    return left;
}

__global__ void ising(const unsigned* __restrict__ odds, unsigned seed, int rows, int cols, int colour,
                      uint8_t* __restrict__ spins) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int col = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + ((row + colour) & 1);
    if (row >= rows || col >= cols) return;
    int up = row > 0 ? row - 1 : rows - 1, down = row + 1 < rows ? row + 1 : 0;
    int left = col > 0 ? col - 1 : cols - 1, right = col + 1 < cols ? col + 1 : 0;
    int spin = spins[row * cols + col];
    int alike = (spins[up * cols + col] == spin) + (spins[down * cols + col] == spin) +
                (spins[row * cols + left] == spin) + (spins[row * cols + right] == spin);
    if (philox(row, col, seed) <= odds[alike]) spins[row * cols + col] = spin ^ 1;
}
EXPORT(ising)
