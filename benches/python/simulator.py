"""The kernels of the suite `checker`, under Numba's CUDA simulator.

The arguments are `matmul ROWS K` or `reduce LEN`. Standard input has the inputs, and standard output
gets the milliseconds of the launch followed by its output, all as 32-bit floats.
"""

import os
import sys
import time
from typing import Any

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy as np
from numba import cuda, float32

TILE = 16
THREADS = 256


@cuda.jit
def matmul(a: Any, b: Any, c: Any) -> None:
    """Multiplies through tiles in shared memory."""
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    col, row = cuda.grid(2)
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[y, x] = a[row, start + x]
        tile_b[y, x] = b[start + y, col]
        cuda.syncthreads()
        for i in range(TILE):
            total += tile_a[y, i] * tile_b[i, x]
        cuda.syncthreads()
    c[row, col] = total


@cuda.jit
def reduce(numbers: Any, totals: Any) -> None:
    """Sums each block's part in a tree."""
    sums = cuda.shared.array(THREADS, float32)
    t = cuda.threadIdx.x
    sums[t] = numbers[cuda.grid(1)]
    cuda.syncthreads()
    for level in reversed(range(THREADS.bit_length() - 1)):
        if t < 1 << level:
            sums[t] += sums[t + (1 << level)]
        cuda.syncthreads()
    if t == 0:
        totals[cuda.blockIdx.x] = sums[0]


def main(kernel: str, *sizes: str) -> None:
    """Launches one kernel once."""
    data = np.frombuffer(sys.stdin.buffer.read(), np.float32)
    if kernel == "matmul":
        rows, k = map(int, sizes)
        inputs = [data[: rows * k].reshape(rows, k), data[rows * k :].reshape(k, k)]
        output = cuda.device_array((rows, k), np.float32)
        launch = matmul[(k // TILE, rows // TILE), (TILE, TILE)]
    else:
        inputs = [data]
        output = cuda.device_array(len(data) // THREADS, np.float32)
        launch = reduce[len(data) // THREADS, THREADS]
    arguments = [cuda.to_device(array) for array in inputs]
    start = time.perf_counter()
    launch(*arguments, output)
    milliseconds = np.float32(1e3 * (time.perf_counter() - start))
    sys.stdout.buffer.write(milliseconds.tobytes() + output.copy_to_host().tobytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
