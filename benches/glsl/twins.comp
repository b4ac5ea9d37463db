// The twins of the kernels in kernels/src/twins: the same algorithms, with no bounds checks, 32-bit
// indices and restricted pointers. The build script compiles this once with each name defined.

#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x_id = 0, local_size_y_id = 1) in;

layout(buffer_reference, buffer_reference_align = 4) restrict readonly buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict readonly buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer Vectors { vec4 at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict buffer OutFloats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) restrict buffer OutWords { uint at[]; };
layout(buffer_reference, buffer_reference_align = 16) restrict buffer OutVectors { vec4 at[]; };

// The parameters of a stand-in in kernels/src/glsl.rs, after the runtime's header.
#define PARAMETERS(Out, In) \
    layout(push_constant) uniform Parameters { \
        layout(offset = 24) Out result; \
        layout(offset = 40) In a; \
        In b; \
        uint rows, depth, cols; \
        float scale; \
    };

#define X gl_LocalInvocationID.x
#define Y gl_LocalInvocationID.y
#define COL gl_GlobalInvocationID.x
#define ROW gl_GlobalInvocationID.y
const uint BLOCK = 256, TILE = 32;

#ifdef vector_add
PARAMETERS(OutFloats, Floats)
void main() {
    if (COL < cols) result.at[COL] = a.at[COL] + b.at[COL];
}
#endif

#ifdef saxpy
PARAMETERS(OutFloats, Floats)
void main() {
    if (COL < cols) result.at[COL] = fma(scale, a.at[COL], result.at[COL]);
}
#endif

#ifdef mandelbrot
PARAMETERS(OutWords, Floats)
void main() {
    if (ROW >= rows || COL >= cols) return;
    float re = COL * scale - 2.0, im = ROW * scale - 1.25, x = 0, y = 0;
    uint turns = 0;
    for (; turns < depth && x * x + y * y <= 4.0; ++turns) {
        float next = x * x - y * y + re;
        y = 2.0 * x * y + im;
        x = next;
    }
    result.at[ROW * cols + COL] = turns;
}
#endif

#ifdef stencil
PARAMETERS(OutFloats, Floats)
void main() {
    if (ROW >= rows || COL >= cols) return;
    uint i = ROW * cols + COL;
    float value = a.at[i];
    if (ROW > 0 && COL > 0 && ROW + 1 < rows && COL + 1 < cols)
        value = 0.2 * (value + (a.at[i - 1] + a.at[i + 1]) + a.at[i - cols] + a.at[i + cols]);
    result.at[i] = value;
}
#endif

#ifdef transpose
PARAMETERS(OutFloats, Floats)
shared float tile[TILE][TILE + 1];
void main() {
    uint row = gl_WorkGroupID.x * TILE, col = gl_WorkGroupID.y * TILE;
    [[unroll]] for (uint i = 0; i < TILE; i += 8)
        if (row + Y + i < rows && col + X < cols) tile[Y + i][X] = a.at[(row + Y + i) * cols + col + X];
    barrier();
    [[unroll]] for (uint i = 0; i < TILE; i += 8)
        if (col + Y + i < cols && row + X < rows) result.at[(col + Y + i) * rows + row + X] = tile[X][Y + i];
}
#endif

#ifdef matmul_naive
PARAMETERS(OutFloats, Floats)
void main() {
    if (ROW >= rows || COL >= cols) return;
    float sum = 0;
    for (uint k = 0; k < depth; ++k) sum += a.at[ROW * depth + k] * b.at[k * cols + COL];
    result.at[ROW * cols + COL] = sum;
}
#endif

#ifdef matmul_tiled
PARAMETERS(OutFloats, Floats)
shared float a_tile[TILE][TILE], b_tile[TILE][TILE];
void main() {
    float sum = 0;
    for (uint start = 0; start < depth; start += TILE) {
        a_tile[Y][X] = ROW < rows && start + X < depth ? a.at[ROW * depth + start + X] : 0.0;
        b_tile[Y][X] = start + Y < depth && COL < cols ? b.at[(start + Y) * cols + COL] : 0.0;
        barrier();
        [[unroll]] for (uint k = 0; k < TILE; ++k) sum += a_tile[Y][k] * b_tile[k][X];
        barrier();
    }
    if (ROW < rows && COL < cols) result.at[ROW * cols + COL] = sum;
}
#endif

#ifdef reduction
PARAMETERS(OutFloats, Floats)
shared float sums[BLOCK];
float at(uint i) { return i < cols ? a.at[i] : 0.0; }
void main() {
    float sum = 0;
    for (uint i = COL; 4 * i < cols; i += BLOCK * gl_NumWorkGroups.x) {
        vec4 v = 4 * i + 4 <= cols ? Vectors(a).at[i] : vec4(at(4 * i), at(4 * i + 1), at(4 * i + 2), 0);
        sum += (v.x + v.y) + (v.z + v.w);
    }
    sum = subgroupAdd(sum);
    if (subgroupElect()) sums[gl_SubgroupID] = sum;
    barrier();
    if (X != 0) return;
    for (uint i = 1; i < gl_NumSubgroups; ++i) sum += sums[i];
    result.at[gl_WorkGroupID.x] = sum;
}
#endif

#ifdef histogram
PARAMETERS(OutWords, Words)
shared uint bins[BLOCK];
void main() {
    bins[X] = 0;
    barrier();
    for (uint i = COL; i < cols; i += BLOCK * gl_NumWorkGroups.x) {
        uint word = a.at[i];
        [[unroll]] for (uint shift = 0; shift < 32; shift += 8) atomicAdd(bins[word >> shift & 255], 1);
    }
    barrier();
    atomicAdd(result.at[X], bins[X]);
}
#endif

#ifdef nbody
PARAMETERS(OutVectors, Vectors)
shared vec4 tile[BLOCK];
void main() {
    vec3 own = COL < cols ? a.at[COL].xyz : vec3(0), sum = vec3(0);
    for (uint start = 0; start < cols; start += BLOCK) {
        tile[X] = start + X < cols ? a.at[start + X] : vec4(0);
        barrier();
        for (uint j = 0; j < BLOCK; j += 16) {
            [[unroll]] for (uint k = 0; k < 16; ++k) {
                vec4 other = tile[j + k];
                vec3 d = other.xyz - own;
                float inverse = inversesqrt(dot(d, d) + 1e-2);
                sum += d * (other.w * inverse * inverse * inverse);
            }
        }
        barrier();
    }
    if (COL < cols) result.at[COL] = vec4(sum, 0);
}
#endif
