struct Range {
    float low, high;
};

extern "C" __global__ void clamp_values(Range range, float *values, unsigned len) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = fminf(fmaxf(values[i], range.low), range.high);
}
