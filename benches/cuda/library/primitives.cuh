// CUB's device-wide primitives. As in CUB itself, a call with no scratch memory only reports how
// much it needs, so that allocating stays out of the peer's time. Each returns a cudaError_t.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <cstdint>

struct CubCall {
    void* scratch;
    size_t scratch_bytes;
    void* input;
    void* output;
    // The values of a sort; or the count of a selection, in `extra_output`.
    void* extra_input;
    void* extra_output;
    int len;
    cudaStream_t stream;
};

template <typename T> int reduce(CubCall& c) {
    return cub::DeviceReduce::Sum(c.scratch, c.scratch_bytes, (const T*)c.input, (T*)c.output, c.len,
                                  c.stream);
}

template <typename T> int scan(CubCall& c) {
    return cub::DeviceScan::ExclusiveSum(c.scratch, c.scratch_bytes, (const T*)c.input, (T*)c.output,
                                         c.len, c.stream);
}

template <typename K> int sort_keys(CubCall& c) {
    // Like ours, this form may overwrite its input. An even number of passes ends there.
    cub::DoubleBuffer<K> keys((K*)c.input, (K*)c.output);
    return cub::DeviceRadixSort::SortKeys(c.scratch, c.scratch_bytes, keys, c.len, 0, 8 * sizeof(K),
                                          c.stream);
}

struct IsOdd {
    __device__ bool operator()(uint32_t x) const { return x & 1; }
};

extern "C" {

int cub_reduce_u32(CubCall& c) { return reduce<uint32_t>(c); }

int cub_reduce_f32(CubCall& c) { return reduce<float>(c); }

int cub_scan_u32(CubCall& c) { return scan<uint32_t>(c); }

int cub_scan_f32(CubCall& c) { return scan<float>(c); }

int cub_select_u32(CubCall& c) {
    return cub::DeviceSelect::If(c.scratch, c.scratch_bytes, (const uint32_t*)c.input,
                                 (uint32_t*)c.output, (int*)c.extra_output, c.len, IsOdd{}, c.stream);
}

int cub_histogram_u8(CubCall& c) {
    return cub::DeviceHistogram::HistogramEven(c.scratch, c.scratch_bytes, (const uint8_t*)c.input,
                                               (uint32_t*)c.output, 257, 0, 256, c.len, c.stream);
}

int cub_sort_u32(CubCall& c) { return sort_keys<uint32_t>(c); }

int cub_sort_u64(CubCall& c) { return sort_keys<uint64_t>(c); }

int cub_sort_pairs_u32(CubCall& c) {
    cub::DoubleBuffer<uint32_t> keys((uint32_t*)c.input, (uint32_t*)c.output);
    cub::DoubleBuffer<uint32_t> values((uint32_t*)c.extra_input, (uint32_t*)c.extra_output);
    return cub::DeviceRadixSort::SortPairs(c.scratch, c.scratch_bytes, keys, values, c.len, 0, 32,
                                           c.stream);
}
}
