"""The peers of the attention benchmarks: PyTorch's fastest back end, and a kernel in Triton.

It answers one command for each line of its input. Numbers travel as raw `f32`.
"""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import product

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from triton.tools.tensor_descriptor import TensorDescriptor

Work = Callable[[], tuple[Tensor, ...]]
Tiling = tuple[int, int, int, int]

BACK_ENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "FlashAttention": SDPBackend.FLASH_ATTENTION,
    "memory-efficient": SDPBackend.EFFICIENT_ATTENTION,
}
# The queries and the keys of a step, the warps, and the stages.
TILINGS = [(128, 128, 8, 3), (128, 128, 8, 2), (128, 64, 8, 3), (128, 64, 4, 3), (64, 64, 4, 3)]


@triton.jit
def forward_kernel(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    out: tl.tensor_descriptor,
    length: int,
    scale: float,
    CAUSAL: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
    SIZE: tl.constexpr,
) -> None:
    """For lengths that are multiples of the tiles. A head's longest tiles start first."""
    base = tl.program_id(1) * length
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * QUERIES
    queries = q.load([base + first, 0])
    sums = tl.zeros([QUERIES, SIZE], tl.float32)
    top = tl.full([QUERIES], float("-inf"), tl.float32)
    total = tl.zeros([QUERIES], tl.float32)
    for on_diagonal in tl.static_range(2 if CAUSAL else 1):
        start = first if on_diagonal else 0
        end = first + on_diagonal * QUERIES if CAUSAL else length
        for key in tl.range(start, end, KEYS):
            scores = tl.dot(queries, k.load([base + key, 0]).T)
            if on_diagonal:
                seen = first + tl.arange(0, QUERIES)[:, None] >= key + tl.arange(0, KEYS)[None, :]
                scores = tl.where(seen, scores, float("-inf"))
            new_top = tl.maximum(top, tl.max(scores, 1) * scale)
            weights = tl.exp2(scores * scale - new_top[:, None])
            decay = tl.exp2(top - new_top)
            total = total * decay + tl.sum(weights, 1)
            sums = tl.dot(weights.to(tl.bfloat16), v.load([base + key, 0]), sums * decay[:, None])
            top = new_top
    out.store([base + first, 0], (sums / total[:, None]).to(tl.bfloat16))


def in_triton(
    q: Tensor, k: Tensor, v: Tensor, causal: bool, tiling: Tiling, only_compile: bool = False
) -> tuple[Tensor]:
    (batch, heads, length, size), (queries, keys, warps, stages) = q.shape, tiling
    out = torch.empty_like(q)
    tiles = zip((q, k, v, out), (queries, keys, keys, queries), strict=True)
    views = [TensorDescriptor.from_tensor(x.view(-1, size), [rows, size]) for x, rows in tiles]
    scale = math.log2(math.e) / math.sqrt(size)
    arguments = (*views, length, scale, causal, queries, keys, size)
    grid = (length // queries, batch * heads)
    forward_kernel.run(
        *arguments, grid=grid, warmup=only_compile, num_warps=warps, num_stages=stages
    )
    return (out,)


@cache
def compile_tilings() -> None:
    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for size, causal, tiling in product((64, 128), (False, True), TILINGS):
            x = torch.empty(1, 1, 128, size, dtype=torch.bfloat16, device="cuda")
            in_triton(x, x, x, causal, tiling, only_compile=True)


def in_pytorch(q: Tensor, k: Tensor, v: Tensor, causal: bool, by: SDPBackend) -> tuple[Tensor]:
    grouped = q.shape[1] != k.shape[1]
    with sdpa_kernel(by):
        return (scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=grouped),)


def backward_of(forward: Work, leaves: list[Tensor], grad: Tensor) -> Work:
    once = cache(forward)
    return lambda: torch.autograd.grad(once(), leaves, grad, retain_graph=True)


def candidates(name: str, tensors: list[Tensor], causal: bool) -> Iterator[tuple[str, Work]]:
    """Each way to do one case, with its name."""
    q, k, v = (x.requires_grad_(name == "backward") for x in tensors[:3])
    if name == "example":
        compile_tilings()
        for tiling in TILINGS:
            yield "Triton", partial(in_triton, q, k, v, causal, tiling)
        return
    for peer, by in BACK_ENDS.items():
        forward = partial(in_pytorch, q, k, v, causal, by)
        yield peer, backward_of(forward, [q, k, v], tensors[3]) if name == "backward" else forward
        if name == "decode" and q.shape[1] != k.shape[1]:
            # The heads of a group can also pass for the queries of one head.
            yield peer, partial(in_pytorch, q.view(*k.shape[:2], -1, q.shape[3]), k, v, False, by)


def record(work: Work, calls: int) -> torch.cuda.CUDAGraph:
    """A graph of several calls, whose replay leaves Python's own time out."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    for _ in range(calls):
        work()
    graph.capture_end()
    return graph


def milliseconds(graph: torch.cuda.CUDAGraph) -> float:
    """The time of a replay that follows another at once."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def fastest(ways: Iterator[tuple[str, Work]], calls: int) -> tuple[str, Work, torch.cuda.CUDAGraph]:
    timed = []
    for peer, work in ways:
        try:
            work()
        except RuntimeError as error:
            if "No available kernel" not in str(error):
                raise
            continue
        graph = record(work, calls)
        timed.append((min(milliseconds(graph) for _ in range(3)), peer, work, graph))
    return min(timed, key=lambda it: it[0])[1:]


def cycle(pool: Tensor, start: int, shape: tuple[int, ...]) -> Tensor:
    """A tensor of the pool's values from `start` on, going round as often as needed."""
    end = start + math.prod(shape)
    return pool.repeat(end // len(pool) + 1)[start:end].clone().view(shape)


def main() -> None:
    # Each back end says why it turns a case down.
    warnings.simplefilter("ignore", UserWarning)
    # A backward pass runs on the stream of its forward pass, and the default one cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    replies, (length, spacing) = sys.stdout.buffer, map(int, sys.argv[1:])
    pool = torch.randn(length, generator=torch.Generator().manual_seed(1)).bfloat16()
    replies.write(pool.float().numpy().tobytes())
    replies.flush()
    pool = pool.cuda()
    for line in sys.stdin:
        match line.split():
            case ["prepare", name, *numbers]:
                causal, calls, step, batch, heads, key_heads, queries, keys, size = map(
                    int, numbers
                )
                q, k = (batch, heads, queries, size), (batch, key_heads, keys, size)
                tensors = [cycle(pool, i * spacing, it) for i, it in enumerate([q, k, k, q])]
                peer, work, graph = fastest(candidates(name, tensors, bool(causal)), calls)
                replies.write(peer.ljust(32).encode())
                reply = torch.cat([x.flatten()[::step] for x in work()]).float().cpu()
            case ["time"]:
                reply = torch.tensor([milliseconds(graph)])
            case unknown:
                sys.exit(f"unknown command: {unknown}")
        replies.write(reply.numpy().tobytes())
        replies.flush()


if __name__ == "__main__":
    main()
