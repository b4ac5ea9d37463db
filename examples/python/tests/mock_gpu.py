"""Runs the extension's CUDA paths on the mock driver, which takes each kernel for `saxpy`.

The mock's memory is the host's, so PyTorch's CPU tensors only have to say that they are on a GPU.
`test_mock_gpu.py` runs this in a process of its own.
"""

import ctypes
import os

import numpy as np
import pytest
import torch

import rust_kernels as ours

CUDA, LAUNCH_FAILED = 2, 719
driver = ctypes.CDLL("libcuda.so.1")
pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def on_gpu(tensor, **_):
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    # A `DLTensor` starts with its address, and then its kind of device.
    ctypes.c_int32.from_address(pointer_of(capsule, b"dltensor") + 8).value = CUDA
    return capsule


stream = ctypes.c_void_p()
driver.cuCtxSetCurrent(ctypes.c_size_t(1))
driver.cuStreamCreateWithPriority(ctypes.byref(stream))
torch.to_dlpack = torch.Tensor.__dlpack__ = on_gpu
torch.Tensor.__dlpack_device__ = lambda _: (CUDA, 0)
torch._C._cuda_getDevice = lambda: 0
torch._C._cuda_getCurrentRawStream = lambda _: stream.value

# Even the first call of all may be captured. The later rounds meet what the earlier have left.
x, y = torch.ones(4), torch.zeros(4)
for saxpy in [ours.saxpy, ours.trusting_saxpy] * 2:
    y.zero_()
    driver.cuStreamBeginCapture_v2()
    for _ in range(10):
        saxpy(1, x, y)
    with pytest.raises(RuntimeError, match="cannot wait while a CUDA graph is captured"):
        ours.synchronize()
    assert driver.cuStreamEndCapture() == 0
    saxpy(1, x, y)
    ours.saxpy(1, x, y)
    assert driver.cuCtxSynchronize() == 0 and y.tolist() == [12] * 4

with pytest.raises(ValueError, match="`x` is on device cpu"):
    ours.saxpy(1, np.ones(4, np.float32), y)

os.environ["CUDA_LAUNCH_BLOCKING"] = "1"
with pytest.raises(RuntimeError, match="saxpy"):
    ours.trusting_saxpy(1, x[:2], y)
del os.environ["CUDA_LAUNCH_BLOCKING"]

ours.trusting_saxpy(1, x, y)
assert y.tolist() == [12] * 4, "the host has waited"
ours.saxpy(1, x[:2], y)
with pytest.raises(RuntimeError, match="saxpy"):
    ours.synchronize()
assert driver.cuCtxSynchronize() == 0

ours.trusting_saxpy(1, x[:2], y)
assert driver.cuCtxSynchronize() == LAUNCH_FAILED
