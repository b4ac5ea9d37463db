"""Operators on PyTorch's tensors and on NumPy's arrays."""

import ast
import inspect
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import rust_kernels as ours

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(0)
    return request.param


def doubles(*shape, device="cpu"):
    return torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)


def test_the_signature_and_the_schema_follow_the_function():
    assert str(inspect.signature(ours.rms_norm)) == "(x, bias=None, eps=1e-06)"
    assert ours.add.__doc__ == "Gives `x + y`."
    schemas = [str(op.default._schema) for op in (ours_op("add_scaled"), ours_op("pool"))]
    assert schemas == [
        "rust_kernels::add_scaled(Tensor(a0!) y, Tensor x, float alpha=1.) -> ()",
        "rust_kernels::pool(Tensor x, SymInt width=2) -> Tensor",
    ]


def ours_op(name):
    return getattr(torch.ops.rust_kernels, name)


def test_defaults_serve_through_the_dispatcher():
    x = torch.rand(3, 4, dtype=torch.double, requires_grad=True)
    assert_close(torch.ops.rust_kernels.rms_norm(x), ours.rms_norm(x, None, 1e-6))
    torch.library.opcheck(torch.ops.rust_kernels.rms_norm, (x,))
    with pytest.raises(TypeError, match="`eps` is a number, which gets no gradient"):
        ours.rms_norm(x, eps=torch.nn.Parameter(torch.ones(())))


def test_the_stub_is_the_generated_one():
    def functions(stub):
        return {ast.unparse(it) for it in ast.parse(stub).body if isinstance(it, ast.FunctionDef)}

    stored = functions((Path(__file__).parents[1] / "rust_kernels.pyi").read_text())
    by_hand = {stub.split("(")[0] for stub in stored - functions(ours.__stub__)}
    absent = set() if hasattr(ours, "attention") else {"def attention", "def attention_backward"}
    assert by_hand == {"def collatz", "def saxpy", "def synchronize"} | absent
    assert "def pool(x: _T, width: int = 2) -> _T:" in ours.__stub__


def test_opcheck(device):
    x, y, out = (torch.randn(3, 4, device=device) for _ in range(3))
    for name, args in [
        ("add_into", (x, y.t().contiguous().t(), out)),
        ("add_scaled", (y[:, ::2], x[:, :2], 0.5)),
        ("pool", (x, 2)),
        ("take", (x[0], torch.tensor([[3, 0]], device=device))),
        ("rms_norm", (doubles(2, 3, 4, device=device), None, 1e-3)),
    ]:
        torch.library.opcheck(ours_op(name), args)


def test_one_compiled_graph_serves_all_sizes(device):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def program(x, y, width):
        ours.add_scaled(y, x, alpha=2.0)
        return ours.pool(ours.add(x, y), width)

    compiled = torch.compile(program, fullgraph=True, dynamic=True, backend=backend)
    for rows, cols, width in (3, 8, 2), (5, 13, 3):
        x, y = (torch.randn(rows, cols, device=device) for _ in range(2))
        wanted = y + 2 * x
        assert_close(compiled(x, y, width), (x + wanted).unfold(1, width, width).sum(-1))
        assert_close(y, wanted)
    assert len(graphs) == 1


def test_modes_and_lazy_tensors_are_not_bypassed():
    x = torch.randn(4)
    assert "rust_kernels.add" in make_fx(lambda x: ours.add(x, x))(x).code
    assert_close(ours.add(x, torch.complex(x, x).conj().imag), torch.zeros(4))
    assert ours.pool(torch.empty(3, 9, device="meta"), 4).shape == (3, 2)
    with torch.inference_mode():
        y = x.clone()
        ours.add_scaled(y, x)
    assert_close(y, 2 * x)


def random_view(rng, base, shape):
    """A view of `base`, with its axes in any order, and with gaps."""
    strides, step = [0] * len(shape), 1
    order = list(reversed(range(len(shape))))
    for axis in order if rng.random() < 0.5 else rng.sample(order, len(order)):
        strides[axis] = step * rng.choice([1, 1, 2])
        step = strides[axis] * max(shape[axis], 1) + rng.choice([0, 0, 1])
    return base.as_strided(shape, strides, rng.randrange(12))


def test_any_view_is_read_and_written_and_nothing_beside_it(device):
    rng = random.Random(1)
    for _ in range(150):
        shape = [rng.choice([0, 1, 1, 2, 2, 3, 3, 4]) for _ in range(rng.randint(1, 4))]
        source, target = (torch.randn(8192, device=device) for _ in range(2))
        x, y = random_view(rng, source, shape), random_view(rng, target, shape)
        if rng.random() < 0.3 and shape[0]:
            x = x[:1].expand(shape)
        wanted = target.clone()
        twin = wanted.as_strided(y.shape, y.stride(), y.storage_offset())
        ours.add_scaled(y, x)
        assert_close(y, twin.add_(x))
        ours.add_into(x, x, y)
        twin.copy_(2 * x)
        assert_close(target, wanted)


def test_views_of_one_buffer_are_right_or_refused(device):
    rng, accepted = random.Random(2), 0
    for _ in range(300):
        shape = [rng.randint(1, 3) for _ in range(rng.randint(1, 2))]
        base = torch.arange(256.0, device=device)
        x, y = random_view(rng, base, shape), random_view(rng, base, shape)
        places, wanted = y.long().flatten(), base.clone()
        wanted[places] += x.flatten()
        is_shared = bool(torch.isin(x.flatten(), places).any())
        try:
            ours.add_scaled(y, x)
        except ValueError as error:
            assert "`y` is written, and shares memory with `x`" in str(error)
            continue
        accepted += 1
        assert not is_shared
        assert_close(base, wanted)
    assert accepted > 150


def test_columns_of_one_tensor_may_be_written_and_read(device):
    both = torch.randn(2, 3, 8, device=device)
    wanted = torch.cat([both[..., :4] + both[..., 4:], both[..., 4:]], -1)
    ours.add_scaled(*both.chunk(2, -1))
    assert_close(both, wanted)


def test_a_view_is_used_where_it_lies():
    with torch.profiler.profile() as profile:
        for x in (
            torch.empty(6, 4).t(),
            torch.empty(4, 3, 12)[:, -1:, ::2],
            torch.empty(1).expand(4, 6),
        ):
            ours.add_scaled(torch.empty(x.shape), x)
    names = [event.name for event in profile.events()]
    assert names.count("rust_kernels::add_scaled") == 3 and "aten::copy_" not in names


def test_dtypes_choose_the_instance(device):
    for dtype in torch.float32, torch.float16, torch.int64:
        x, out = (
            torch.arange(5, device=device).to(dtype),
            torch.empty(5, dtype=dtype, device=device),
        )
        ours.add_into(x, x, out)
        assert_close(out, 2 * x)
    for dtype in torch.int32, torch.int64:
        values, indices = torch.randn(5, device=device), torch.tensor(3, dtype=dtype, device=device)
        assert_close(ours.take(values, indices), values[3])


def test_numpy_arrays_of_any_layout():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    crooked = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(3, 4)
    for view in x, x.T, x[::-1, ::-2], crooked, np.broadcast_to(x[0], (3, 4)), x[:0]:
        assert np.array_equal(ours.add(view, view), 2 * view)
        y = np.ones(view.shape, np.float32)[::-1]
        ours.add_scaled(y, view, alpha=3)
        assert np.array_equal(y, 1 + 3 * view)
    assert ours.take(x[1], np.array([2], np.int32)).tolist() == [6]
    with pytest.raises(ValueError, match="`y` is read-only"):
        ours.add_scaled(crooked, x)
    with pytest.raises(ValueError, match="`y` is written, and shares memory with `x`"):
        ours.add_scaled(x[::-1], x)


def test_numpy_needs_no_pytorch():
    script = """if True:
        import sys
        sys.modules["torch"] = None
        import numpy, rust_kernels
        assert rust_kernels.pool(numpy.ones(4, "float32")).tolist() == [2, 2]
    """
    subprocess.run([sys.executable, "-c", script], check=True)


ONES = torch.ones(2, 4)


@pytest.mark.parametrize(
    ("name", "args", "kind", "message"),
    [
        (
            "add_into",
            [ONES.double()] * 3,
            TypeError,
            "`x` has dtype float64, not float32 or float16",
        ),
        ("add_into", [ONES, ONES.half(), ONES], TypeError, "`y` has dtype float16, not float32;"),
        ("add", [ONES, ONES.bool()], TypeError, "`y` has dtype bool"),
        ("add", [ONES, ONES.to_sparse()], TypeError, "`y` is not a plain tensor"),
        ("add", [ONES, ONES.to("meta")], ValueError, "`y` is on device meta, and `x` is on cpu"),
        ("add", [ONES, ONES.numpy()], RuntimeError, "for argument 'y'"),
        ("add", [ONES.numpy(), ONES], TypeError, "`y` is a Tensor; pass a NumPy array"),
        ("add", [[1.0], ONES], TypeError, "`x` is a list"),
        ("add", [ONES.numpy(), ONES.numpy().astype(">f4")], TypeError, "`y` is not a plain tensor"),
        ("add", [ONES, ONES.t()], ValueError, r"`y` has shape \[4, 2\], .* make \[2, 4\]"),
        ("add", [ONES, ONES[0]], ValueError, r"`y` has shape \[4\], .* make \[2, 4\]"),
        ("take", [ONES, ONES.long()], ValueError, "`values` .* must have 1 axis"),
        ("pool", [ONES[0, 0]], ValueError, "`x` .* must have at least 1 axis"),
        ("pool", [ONES, 0], ValueError, "`n / width` of `out` overflows, or divides by zero"),
        ("pool", [ONES, -1], ValueError, "`n / width` of `out` would be -4"),
        ("pool", [ONES.numpy(), 1.5], TypeError, "`width` cannot be"),
        ("forgetful", [ONES[0], -1], ValueError, "`count` cannot be Rust's `usize`"),
        ("add_into", [ONES] * 3, ValueError, "`out` is written, and shares memory with `x`"),
        ("add_scaled", [torch.ones(4).expand(2, 4), ONES], ValueError, "`y` .* may overlap"),
    ],
)
def test_a_wrong_argument_is_named(name, args, kind, message):
    with pytest.raises(kind, match=message):
        getattr(ours, name)(*args)
    assert (ONES == 1).all()


def test_arguments_are_let_go():
    x, y = np.ones(3, np.float32), np.ones(3, np.float32)[::-1]
    before = sys.getrefcount(x), sys.getrefcount(y)
    ours.add_scaled(y, x)
    with pytest.raises(ValueError):
        ours.add_scaled(y, y)
    assert (sys.getrefcount(x), sys.getrefcount(y)) == before


def test_gradients_use_saved_outputs_and_optional_inputs(device):
    x, bias = doubles(2, 3, 5, device=device), doubles(5, device=device)
    y, scale = ours.rms_norm(x, bias.detach(), eps=0.1)
    assert_close(y, torch.nn.functional.rms_norm(x, [5], eps=0.1) + bias)
    assert scale.shape == (2, 3) and not scale.requires_grad
    assert torch.autograd.gradcheck(lambda x: ours.rms_norm(x.mT)[0], x)
    assert_close(
        *(torch.autograd.grad(y.sum(), x) for y in (y, x * (x * x).mean(-1, True).add(0.1).rsqrt()))
    )


def test_a_missing_gradient_is_never_taken_for_zero():
    with pytest.raises(RuntimeError, match="`bias` requires a gradient"):
        ours.rms_norm(doubles(3), doubles(3))[0].sum().backward()
    weight = torch.nn.Parameter(torch.ones(3))
    total = ours.add(weight, weight)
    with pytest.raises(RuntimeError, match="`add` has no gradient"):
        total.sum().backward()
    x = doubles(3)
    (grad,) = torch.autograd.grad(ours.rms_norm(x)[0].sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="`rms_norm_backward` has no gradient"):
        grad.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        ours.add(forward_ad.make_dual(ONES, ONES), ONES)


def test_autograd_hears_of_a_write(device):
    weight = torch.nn.Parameter(torch.ones(3, device=device))
    step, loss = torch.ones(3, device=device), (weight * weight).sum()
    with pytest.raises(RuntimeError, match="writes `y` in place"):
        ours.add_scaled(weight, step)
    with torch.no_grad():
        ours.add_scaled(weight, step)
    assert weight.tolist() == [2, 2, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_panic_is_raised_by_its_own_call(device, monkeypatch):
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")
    values = torch.ones(3, device=device)

    def take(index):
        try:
            return ours.take(values, torch.tensor(index, device=device)).item()
        except RuntimeError as error:
            return "take" in str(error) and "index out of bounds" in str(error) and "raised"

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(take, [3, 2] * 10)) == ["raised", 1] * 10
    with pytest.raises(BaseException, match="`count` is too large"):
        ours.forgetful(values, 4)
    assert take(0) == 1


def test_a_forgotten_element_is_nan_on_the_cpu():
    assert ours.forgetful(torch.ones(3), 2).isnan().tolist() == [False, False, True]


def test_the_checker_finds_a_race(monkeypatch):
    monkeypatch.setenv("WARPSMITH_DEVICE", "check")
    monkeypatch.setenv("WARPSMITH_CHECK_OVERFLOW", "wrap")
    assert_close(ours.add(ONES, ONES), 2 * ONES)
    for x, total in (torch.ones(8), torch.zeros(())), (np.ones(8, "f"), np.zeros((), "f")):
        with pytest.raises(RuntimeError, match=r"(?s)data race.*faults\.rs"):
            ours.racy_sum(x, total)
    monkeypatch.setenv("WARPSMITH_DEVICE", "chekc")
    with pytest.raises(RuntimeError, match="chekc.*names no device"):
        ours.add(ONES, ONES)


@needs_gpu
def test_a_panic_on_the_gpu_is_never_read():
    script = """if True:
        import torch, rust_kernels
        out = rust_kernels.take(torch.ones(3).cuda(), torch.tensor([3]).cuda())
        print("queued", flush=True)
        print(out.cpu())
    """
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert run.stdout == "queued\n" and "CUDA error" in run.stderr


@needs_gpu
def test_work_is_in_order_and_the_host_does_not_wait():
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):  # The first round loads each side's kernels, which waits.
            x = torch.ones(1 << 20, device="cuda")
            torch.cuda._sleep(200_000_000)
            out = ours.add(x.mul_(2), x)
            is_queued = not torch.cuda.current_stream().query()
            assert (out == 4).all()
    assert is_queued
    with pytest.raises(ValueError, match="`y` is on device cpu, and `x` is on cuda:0"):
        ours.add(ONES.cuda(), ONES)


@needs_gpu
def test_the_compilers_own_cuda_graphs():
    compiled = torch.compile(lambda x: ours.add(x, x.sin()), mode="reduce-overhead", fullgraph=True)
    for _ in range(4):
        x = torch.randn(64, device="cuda")
        assert_close(compiled(x), x + x.sin())


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_the_current_device_stays():
    x = ONES.to("cuda:1")
    assert_close(ours.add(x, x), 2 * x)
    assert torch.cuda.current_device() == 0
