"""The peer of the library's matrix benchmarks: PyTorch, which calls cuBLAS for products.

It answers one command for each line of its input. Numbers travel as raw `f32`.
"""

import sys
from collections.abc import Callable

import torch

# The n-th input of a case starts at the pool's n-th value.
Work = Callable[[], torch.Tensor]


def cycle(pool: torch.Tensor, start: int, rows: int, cols: int) -> torch.Tensor:
    """A matrix of the pool's values from `start` on, going round as often as needed."""
    repeats = (start + rows * cols) // len(pool) + 1
    return pool.repeat(repeats)[start : start + rows * cols].clone().view(rows, cols)


def products(name: str, pool: torch.Tensor, sizes: list[int]) -> list[Work]:
    """The ways to do a case of the `gemm` suite."""
    batch, m, n, k = sizes
    a, b = cycle(pool, 0, batch * m, k), cycle(pool, 1, batch * n, k)
    if name == "scaled":
        half = torch.tensor(0.5, device=a.device)
        return [lambda: torch._scaled_mm(a, b.T, half, half, out_dtype=torch.bfloat16)]
    if name == "product" and batch == 1:
        return [lambda: torch.mm(a, b.T)]
    if name == "product":
        return [lambda: torch.bmm(a.view(batch, m, k), b.view(batch, n, k).mT)]
    bias, residual = cycle(pool, 2, 1, n)[0], cycle(pool, 3, m, n)

    def layer() -> torch.Tensor:
        x = torch.nn.functional.linear(a, b, bias)
        if name == "gelu":
            return torch.nn.functional.gelu(x, approximate="tanh")
        return x + residual if name == "residual" else x

    return [layer, torch.compile(layer, dynamic=False)]


def operation(name: str, pool: torch.Tensor, sizes: list[int]) -> Work:
    """The work of a case of the `library` suite."""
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


def record(work: Work, calls: int) -> torch.cuda.CUDAGraph:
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
                case = name, pool.to(getattr(torch, dtype)), list(map(int, sizes))
                ways = products(*case) if len(sizes) == 4 else [operation(*case)]
                # Each way runs once before it is recorded, which compiles it.
                reply, *_ = [work().flatten()[:: int(step)].float().cpu() for work in ways]
                graphs = [record(work, int(calls)) for work in ways]
                graph = min(graphs, key=lambda it: min(milliseconds(it) for _ in range(3)))
            case ["time"]:
                reply = torch.tensor([milliseconds(graph)])
            case unknown:
                sys.exit(f"unknown command: {unknown}")
        replies.write(reply.numpy().tobytes())
        replies.flush()


if __name__ == "__main__":
    main()
