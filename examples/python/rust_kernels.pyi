# The operators, as the module's `__stub__` gives them.
from typing import Any, TypeVar

from numpy.typing import NDArray
from torch import Tensor

_T = TypeVar("_T", Tensor, NDArray[Any])

def add(x: _T, y: _T) -> _T:
    """Gives `x + y`."""

def add_into(x: _T, y: _T, out: _T) -> None:
    """Sets `out` to `x + y`."""

def add_scaled(y: _T, x: _T, alpha: float = 1.0) -> None:
    """Adds `alpha * x` to `y`, in place."""

def forgetful(x: _T, count: int) -> _T:
    """Sets only the first `count` elements of its output. The host panics if there are not so many."""

def pool(x: _T, width: int = 2) -> _T:
    """Adds up each run of `width` elements along the last axis."""

def racy_sum(x: _T, sum: _T) -> None:
    """Adds the elements of `x` to `sum`, from threads that race."""

def rms_norm(x: _T, bias: _T | None = None, eps: float = 1e-6) -> tuple[_T, _T]:
    """Divides each row by its root mean square, and adds a fixed `bias`. It also gives each row's factor."""

def rms_norm_backward(grad_y: _T, x: _T, scale: _T) -> _T: ...
def take(values: _T, indices: _T) -> _T:
    """Gives `values[indices]`."""

def trusting_saxpy(a: float, x: _T, y: _T) -> None:
    """Adds `a * x` to `y`. Nothing compares their shapes, so the kernel panics if `x` is shorter."""

# With the feature `attention`.
def attention(q: _T, k: _T, v: _T, is_causal: bool = False) -> tuple[_T, _T]:
    """Gives `softmax(q kᵀ / √size) v`, and the logarithm of each softmax's sum."""

def attention_backward(
    grad_out: _T, q: _T, k: _T, v: _T, is_causal: bool, out: _T, log_sums: _T
) -> tuple[_T, _T, _T]: ...

# The functions of `scoped.rs`, which take any object that has `__dlpack__`.
def saxpy(a: float, x: Any, y: Any) -> None: ...
def collatz(starts: Any) -> Any: ...
def synchronize() -> None: ...
