"""The library's attention as an operator, beside PyTorch's own."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

import rust_kernels as ours

pytestmark = [
    pytest.mark.skipif(not hasattr(ours, "attention"), reason="needs the feature `attention`"),
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]
TOKENS, WIDTH, SIZE, HEADS, KEY_HEADS = 64, 256, 64, 4, 2


def our_attention(q, k, v, is_causal):
    return ours.attention(q, k, v, is_causal)[0]


def their_attention(q, k, v, is_causal):
    return functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal, enable_gqa=True)


def inputs(length, size, dtype):
    """Queries, keys, values and a gradient, which lie as a projection leaves them."""
    torch.manual_seed(0)
    shapes = [(2, length, heads, size) for heads in (HEADS, KEY_HEADS, KEY_HEADS, HEADS)]
    return [torch.randn(shape, device="cuda").to(dtype).transpose(1, 2) for shape in shapes]


def results(attention, q, k, v, grad, is_causal):
    leaves = [x.detach().requires_grad_() for x in (q, k, v)]
    out = attention(*leaves, is_causal)
    return [out, *torch.autograd.grad(out, leaves, grad)]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=["bf16", "f16"])
@pytest.mark.parametrize(("size", "is_causal"), [(64, False), (128, True)])
def test_it_is_as_close_to_f64_as_pytorch(dtype, size, is_causal):
    tensors = inputs(1111, size, dtype)
    exact = results(their_attention, *(x.double() for x in tensors), is_causal)
    sides = (results(it, *tensors, is_causal) for it in (our_attention, their_attention))
    for name, wanted, found, peer in zip(["out", "q", "k", "v"], exact, *sides, strict=True):
        error, their_error = ((x - wanted).norm() / wanted.norm() for x in (found, peer))
        assert error <= 1.1 * their_error, name


def test_it_passes_opcheck_and_can_be_captured():
    q, k, v, _ = inputs(50, SIZE, torch.bfloat16)
    leaves = [x.detach().requires_grad_() for x in (q, k, v)]
    torch.library.opcheck(torch.ops.rust_kernels.attention, (*leaves, True))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = our_attention(q, k, v, True)
    v.neg_()
    graph.replay()
    assert_close(out, our_attention(q, k, v, True), rtol=0, atol=0)


class Layer(nn.Module):
    def __init__(self, attention):
        super().__init__()
        self.attention = attention
        self.qkv = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, (HEADS + 2 * KEY_HEADS) * SIZE)
        )
        self.mix = nn.Linear(HEADS * SIZE, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH)
        )

    def forward(self, x):
        heads = self.qkv(x).bfloat16().unflatten(-1, (-1, SIZE)).transpose(1, 2)
        out = self.attention(*heads.split([HEADS, KEY_HEADS, KEY_HEADS], dim=1), True)
        x = x + self.mix(out.transpose(1, 2).flatten(2).float())
        return x + self.mlp(x)


def losses(attention, steps=200, batch=32, half=75):
    """Trains a transformer to repeat random tokens, which only its attention can learn."""
    torch.manual_seed(0)
    embed, place = nn.Embedding(TOKENS, WIDTH), nn.Embedding(2 * half, WIDTH)
    body = nn.Sequential(
        Layer(attention), Layer(attention), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, TOKENS)
    )
    model = nn.ModuleList([embed, place, body]).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    history = []
    for tokens in torch.randint(TOKENS, (steps, batch, half)).cuda():
        logits = body(embed(tokens.repeat(1, 2)) + place.weight)[:, half - 1 : -1]
        loss = functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        history.append(loss.detach())
    return torch.stack(history).cpu()


def test_a_transformer_learns_as_with_pytorchs_attention():
    found, wanted = losses(our_attention), losses(their_attention)
    assert found[-1] < 0.01 * found[0]
    assert_close(found, wanted, rtol=0.01, atol=0.002)
