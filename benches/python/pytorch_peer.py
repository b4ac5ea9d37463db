"""The peer of the library's matrix benchmarks: PyTorch, which calls cuBLAS for products.

It answers one command for each line of its input. Numbers travel as raw `f32`.
"""

import sys
from collections.abc import Callable

import torch


def cycle(pool: torch.Tensor, start: int, rows: int, cols: int) -> torch.Tensor:
    """A matrix of the pool's values from `start` on, going round as often as needed."""
    repeats = (start + rows * cols) // len(pool) + 1
    return pool.repeat(repeats)[start : start + rows * cols].clone().view(rows, cols)


def operation(name: str, pool: torch.Tensor, sizes: list[int]) -> Callable[[], torch.Tensor]:
    """The work of one case. Its n-th input starts at the pool's n-th value."""
    if name == "gemm":
        m, n, k = sizes
        a, b = cycle(pool, 0, m, k), cycle(pool, 1, k, n)
        c = pool.new_empty(m, n)
        return lambda: torch.mm(a, b, out=c)
    rows, cols = sizes
    x = cycle(pool, 0, rows, cols)
    if name == "softmax":
        return lambda: torch.softmax(x, dim=1)
    weight, bias = cycle(pool, 1, 1, cols)[0], cycle(pool, 2, 1, cols)[0]
    return lambda: torch.nn.functional.layer_norm(x, (cols,), weight, bias, 1e-5)


def record(work: Callable[[], torch.Tensor], calls: int) -> torch.cuda.CUDAGraph:
    """A graph of several calls, whose replay leaves Python's own time out."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()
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


def main() -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    commands, replies = sys.stdin.buffer, sys.stdout.buffer
    values = bytearray(commands.read(4 * int(sys.argv[1])))
    pool = torch.frombuffer(values, dtype=torch.float32).cuda()
    graph = torch.cuda.CUDAGraph()
    for line in commands:
        match line.decode().split():
            case ["prepare", name, dtype, calls, step, *sizes]:
                work = operation(name, pool.to(getattr(torch, dtype)), list(map(int, sizes)))
                reply = work().flatten()[:: int(step)].float().cpu()
                graph = record(work, int(calls))
            case ["time"]:
                reply = torch.tensor([milliseconds(graph)])
            case unknown:
                sys.exit(f"unknown command: {unknown}")
        replies.write(reply.numpy().tobytes())
        replies.flush()


if __name__ == "__main__":
    main()
