"""Makes a PyTorch operator, a Python function and a type stub of each `#[operator]` function.

The extension carries this file in itself. `torch.library.custom_op` would spend several times as
long on a call as all the rest does, so this uses the calls beneath it.
"""

from ast import literal_eval
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from types import ModuleType
from typing import Any

if HAS_TORCH := find_spec("torch") is not None:
    import torch
    from torch.autograd import forward_ad

STUB_HEADER = """\
# The operators, as the module's `__stub__` gives them.
from typing import Any, TypeVar

from numpy.typing import NDArray
from torch import Tensor

_T = TypeVar("_T", Tensor, NDArray[Any])
"""

# An operator stays registered for as long as its library lives.
LIBRARIES: list[Any] = []


@dataclass
class Param:
    name: str
    kind: str
    default: str | None
    is_optional: bool
    is_output: bool
    is_written: bool

    def schema(self, alias: int) -> str:
        kind = {"int": "SymInt"}.get(self.kind, self.kind)
        kind += f"(a{alias}!)" * self.is_written + "?" * self.is_optional
        return f"{kind} {self.name}" + (f"={self.default}" if self.default else "")

    def annotated(self) -> str:
        kind = {"Tensor": "_T"}.get(self.kind, self.kind) + " | None" * self.is_optional
        return f"{self.name}: {kind}" + (f" = {self.default}" if self.default else "")


class Operator:
    def __init__(self, native: Any) -> None:
        self.native = native
        self.name, self.doc, self.backward, described = native.describe()
        params = [Param(**fields) for fields in described]
        self.inputs = [param for param in params if not param.is_output]
        self.outputs = [param.name for param in params if param.is_output]
        self.mutated = [index for index, param in enumerate(self.inputs) if param.is_written]
        self.tensors = [param.name for param in self.inputs if param.kind == "Tensor"]
        self.needed = [p.name for p in self.inputs if p.kind == "Tensor" and not p.is_optional]
        # What PyTorch's tensors are passed to.
        self.overload: Any = None
        if not self.needed:
            raise self.refusal("takes no tensor to tell the device by; add one")
        if not self.outputs and not self.mutated:
            raise self.refusal("writes nothing; give it an `#[output(..)]`")

    def refusal(self, problem: str) -> ImportError:
        return ImportError(f"the operator `{self.name}` {problem}")

    def schema(self) -> str:
        params = ", ".join(param.schema(index) for index, param in enumerate(self.inputs))
        return f"{self.name}({params}) -> ({', '.join('Tensor' for _ in self.outputs)})"

    def completed(self, function: Callable[..., Any], others: int = 0) -> Callable[..., Any]:
        """`function`, with the defaults that the dispatcher leaves out after `others` arguments."""
        defaults = (None,) * others + tuple(literal_eval(p.default or "None") for p in self.inputs)
        if not self.inputs[-1].default:
            return function
        return lambda *args: function(*args, *defaults[len(args) :])

    def stub(self) -> str:
        count = len(self.outputs)
        returns = f"tuple[{', '.join(['_T'] * count)}]" if count > 1 else "_T" if count else "None"
        params = ", ".join(param.annotated() for param in self.inputs)
        doc = self.doc.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\n    ")
        body = f'"""{doc}"""' if doc else "..."
        lines = f"def {self.name}({params}) -> {returns}:\n    {body}".splitlines()
        return "".join(line.rstrip() + "\n" for line in lines)

    def function(self, module: ModuleType) -> Any:
        """A function with the real signature, and so plain that `torch.compile` sees through it."""
        params = ", ".join(p.name + (f"={p.default}" if p.default else "") for p in self.inputs)
        args = ", ".join(param.name for param in self.inputs)
        scope = {
            "__Tensor": torch.Tensor if HAS_TORCH else (),
            "__isinstance": isinstance,
            "__overload": self.overload,
            "__run": self.native.run,
            "__refuse": refuse_gradient,
        }
        # The dispatcher would make a number of the tensor, and its gradient would be lost.
        guards = "".join(
            f"    if __isinstance({p.name}, __Tensor): __refuse({p.name!r}, {p.name})\n"
            for p in self.inputs
            if p.kind == "float"
        )
        source = (
            f"def {self.name}({params}):\n{guards}"
            f"    if __isinstance({self.needed[0]}, __Tensor):\n"
            f"        return __overload({args})\n"
            f"    return __run({args})\n"
        )
        exec(compile(source, f"<operator {self.name}>", "exec"), scope)  # noqa: S102
        function = scope[self.name]
        function.__doc__, function.__module__ = self.doc, module.__name__
        return function


def refuse_gradient(name: str, scalar: Any) -> None:
    if scalar.requires_grad and torch.is_grad_enabled():
        raise TypeError(
            f"`{name}` is a number, which gets no gradient; pass `{name}.detach()`, or have the "
            "operator take a tensor"
        )


class Gradient:
    """Feeds a backward operator, whose parameters say by their names what they want."""

    def __init__(self, forward: Operator, backward: Operator) -> None:
        self.forward, self.backward = forward, backward
        self.names = [param.name for param in forward.inputs] + forward.outputs
        self.grads = [f"grad_{name}" for name in forward.outputs]
        self.wanted = [param.name for param in backward.inputs]
        whose = f"is the backward of `{forward.name}`"
        if forward.mutated or backward.mutated:
            raise backward.refusal(f"{whose}, so neither may write anything but its outputs")
        for given, allowed in (
            (self.wanted, self.names + self.grads),
            (backward.outputs, [f"grad_{name}" for name in forward.tensors]),
        ):
            for name in given:
                if name not in allowed:
                    raise backward.refusal(f"{whose}, so rename `{name}` to one of {allowed}")
        if not set(self.grads) & set(self.wanted):
            raise backward.refusal(f"{whose}, so it must take one of {self.grads}")
        self.saved = [name for name in forward.tensors + forward.outputs if name in self.wanted]

    def save(self, ctx: Any, args: tuple[Any, ...], result: Any) -> None:
        outputs = result if isinstance(result, tuple) else (result,)
        values = dict(zip(self.names, args + outputs))
        ctx.save_for_backward(*(values.pop(name) for name in self.saved))
        ctx.scalars = {name: value for name, value in values.items() if name in self.wanted}
        unused = [output for name, output in zip(self.grads, outputs) if name not in self.wanted]
        ctx.mark_non_differentiable(*unused)

    def apply(self, ctx: Any, grads: tuple[Any, ...]) -> tuple[Any, ...]:
        values = ctx.scalars | dict(zip(self.saved, ctx.saved_tensors))
        values |= dict(zip(self.grads, grads))
        result = self.backward.overload(*(values[name] for name in self.wanted))
        found = dict(zip(self.backward.outputs, result if isinstance(result, tuple) else (result,)))
        names = [param.name for param in self.forward.inputs]
        needed = [name if need else None for name, need in zip(names, ctx.needs_input_grad)]
        for name in needed:
            if name and f"grad_{name}" not in found:
                raise RuntimeError(
                    f"`{name}` requires a gradient, and `{self.backward.name}` has no output "
                    f"`grad_{name}`; add one, or pass `{name}.detach()`"
                )
        return tuple(name and found[f"grad_{name}"] for name in needed)


def recorder(operator: Operator, gradient: Gradient | None) -> Callable[..., Any]:
    """What runs the operator as a node of autograd's graph."""

    def forward(ctx: Any, *args: Any) -> Any:
        if operator.mutated:
            raise RuntimeError(
                f"`{operator.name}` writes `{operator.inputs[operator.mutated[0]].name}` in place, "
                "which autograd cannot follow; call it under `torch.no_grad()`"
            )
        with torch._C._AutoDispatchBelowAutograd():
            result = operator.overload(*args)
        if gradient:
            gradient.save(ctx, args, result)
        return result

    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        if not gradient:
            raise RuntimeError(
                f"`{operator.name}` has no gradient; name one in `#[operator(backward = ..)]`"
            )
        return gradient.apply(ctx, grads)

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    node: Any = type(operator.name, (torch.autograd.Function,), methods)
    apply: Callable[..., Any] = node.apply
    return apply


def register(library: Any, operator: Operator, gradient: Gradient | None) -> None:
    library.define(operator.schema(), tags=[torch.Tag.pt2_compliant_tag])
    overload = operator.overload = getattr(getattr(torch.ops, library.ns), operator.name).default
    run, record = operator.native.run, recorder(operator, gradient)
    below_autograd = torch._C._after_autograd_keyset
    devices = (torch._C.DispatchKey.CPU, torch._C.DispatchKey.CUDA)
    tensors = [index for index, param in enumerate(operator.inputs) if param.kind == "Tensor"]
    is_plain: dict[int, bool] = {}
    increment_version, is_grad_enabled = torch._C._increment_version, torch.is_grad_enabled

    def mutate(args: tuple[Any, ...]) -> Any:
        # By its version, autograd notices that a tensor which it has saved is gone.
        for index in operator.mutated:
            if args[index] is not None:
                increment_version((args[index],))
        return run(*args)

    kernel = (lambda *args: mutate(args)) if operator.mutated else run

    def autograd(keyset: Any, *args: Any) -> Any:
        for index in tensors:
            if (tensor := args[index]) is not None and tensor.requires_grad and is_grad_enabled():
                return record(*args)
        if forward_ad._current_level >= 0 and any(map(has_tangent, args)):
            raise NotImplementedError(f"`{operator.name}` has no forward-mode derivative")
        # If nothing else wants to see the call, a second trip through the dispatcher is spared.
        if (bits := keyset.raw_repr()) not in is_plain:
            is_plain[bits] = (keyset & below_autograd).highestPriorityTypeId() in devices
        if is_plain[bits]:
            return mutate(args) if operator.mutated else run(*args)
        with torch._C._AutoDispatchBelowAutograd():
            return overload.redispatch(keyset & below_autograd, *args)

    library.impl(operator.name, operator.completed(kernel), "CompositeExplicitAutograd")
    library.impl(operator.name, operator.completed(autograd, 1), "Autograd", with_keyset=True)
    trace = operator.completed(lambda *args: operator.native.trace(*args))
    torch.library.register_fake(overload, trace, lib=library)


def has_tangent(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None


def add_operators(module: Any, natives: list[Any]) -> None:
    operators: dict[str, Operator] = {}
    for operator in sorted(map(Operator, natives), key=lambda operator: operator.name):
        if operators.setdefault(operator.name, operator) is not operator:
            raise operator.refusal("is defined twice; rename one")
    gradients = {}
    for name, operator in operators.items():
        if operator.backward:
            if operator.backward not in operators:
                raise operator.refusal(
                    f"names `{operator.backward}`, which needs `#[operator]` too"
                )
            gradients[name] = Gradient(operator, operators[operator.backward])

    if HAS_TORCH:
        LIBRARIES.append(torch.library.Library(module.__name__.partition(".")[0], "FRAGMENT"))
        for name, operator in operators.items():
            register(LIBRARIES[-1], operator, gradients.get(name))
    for name, operator in operators.items():
        setattr(module, name, operator.function(module))
    module.__stub__ = "\n".join([STUB_HEADER, *(op.stub() for op in operators.values())])
    # The package around an extension imports what this lists.
    module.__all__ = [*getattr(module, "__all__", []), *operators, "__stub__"]
