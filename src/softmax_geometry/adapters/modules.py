"""Run a PyTorch classifier, listen at its head, and leave it as it was found."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ..core.cautions import SoftmaxGeometryWarning, warn
from ..core.model import SoftmaxModel
from . import heads, rounding
from .batches import as_batches, call_for
from .heads import Head, Heard, Run

_BY_HAND = "name the layer with head=, or build SoftmaxModel(features, weight, bias) yourself"


def read_module(given: Module, batches: Any, head_name: Any) -> SoftmaxModel:
    """The work of `from_module`."""
    module, batches = _unwrapped(given), as_batches(batches)
    layers = _linear_layers(given, module, head_name)
    config = getattr(module, "config", None)
    if getattr(config, "problem_type", None) == "regression" or (
        getattr(config, "problem_type", None) == "multi_label_classification"
        and getattr(config, "num_labels", 2) > 1
    ):
        raise ValueError("the module is a regression or multi-label model, and so no softmax model")

    head, parts, gaps = None, [], []
    with _evaluating(module):
        for number, batch in enumerate(batches):
            if head is None:
                head = _find_head(module, batch, layers, named=head_name is not None)
                weight, bias = head.tables()
            embeddings, own = _read(module, batch, head, number)
            rebuilt = embeddings.double() @ weight.double().T + (0 if bias is None else bias)
            parts.append(embeddings)
            gaps.append(rounding.gaps(own.numpy(), rebuilt.numpy()))
        if head is None:
            raise ValueError("batches is empty; a generator is used up by its first model")
        _require_repeatable(module, batches, head, parts[0])

    if head.layer.out_features == 1 and head.link == "logits":
        warn(
            "the module returns one logit z, which is read through a sigmoid, as two labels with "
            "logits (0, z). If z is a regression's output, that means nothing",
            SoftmaxGeometryWarning,
        )
    names = getattr(config, "id2label", None) or {}
    named = set(names) == set(range(len(weight)))
    labels = [names[y] for y in range(len(weight))] if named else None
    if not (gap := rounding.in_all(np.concatenate(gaps))).matters:
        return SoftmaxModel(torch.cat(parts), weight, bias, labels=labels)
    warn(gap.caveat, SoftmaxGeometryWarning)
    model = rounding.RoundedModel(torch.cat(parts), weight, bias, labels=labels)
    model.rounding = gap
    return model


def _unwrapped(module: Module) -> Module:
    """The module inside any wrappers that only change how it is run."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return _unwrapped(module.module)
    if isinstance(inner := getattr(module, "_orig_mod", None), Module):  # from torch.compile
        return _unwrapped(inner)
    if isinstance(module, torch.jit.ScriptModule):
        raise ValueError("a TorchScript module hides its layers: give the module it was made from")
    return module


def _linear_layers(given: Module, module: Module, head: Any) -> list[Any]:
    """The layers that may be the head."""
    inside = dict(module.named_modules(remove_duplicate=False))
    known = dict(given.named_modules(remove_duplicate=False)) | inside
    linear = [name for name, layer in inside.items() if heads.is_linear(layer)]
    if not linear:
        raise ValueError(
            "the module has no torch.nn.Linear layer to be its head: build "
            "SoftmaxModel(features, weight, bias) yourself"
        )
    if not isinstance(head, str | Module | None):
        raise TypeError(f"head must be a layer or its name, but is a {type(head).__name__}")
    part = module if head is None else known.get(head) if isinstance(head, str) else head
    within = part.modules() if part in known.values() and part is not None else []
    if not (layers := [layer for layer in within if heads.is_linear(layer)]):
        raise ValueError(
            f"head is {head!r}, which is not a linear layer of this module; the last of those are "
            + ", ".join(map(repr, linear[-5:]))
        )
    return layers


@contextmanager
def _evaluating(module: Module) -> Iterator[None]:
    """Evaluation mode, after which each part has its own mode and its running statistics back."""
    modes = [(part, part.training) for part in module.modules()]
    stored = module.state_dict().keys()
    buffers = {name: buffer.clone() for name, buffer in module.named_buffers() if name in stored}
    try:
        module.eval()
        with torch.no_grad(), ExitStack() as stack:
            if "torch._dynamo" in sys.modules:  # compiled code passes over new hooks
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            yield
    finally:
        for part, training in modes:  # parents come first, and pass their mode down
            if part.training != training:
                part.train(training)
        for name, buffer in module.named_buffers():
            if name in buffers and not torch.equal(buffer, buffers[name]):
                buffer.data = buffers[name]


def _run(module: Module, batch: Any, layers: list[Any], number: int) -> Run:
    heard: list[Heard] = []

    def listen(layer: Any, positional: Any, named: Any, sent: Tensor) -> None:
        received = heads.as_multiplied(layer, [*positional, *named.values()][0])
        # Copies, since what follows may work in place.
        heard.append(Heard(layer, received.to("cpu", copy=True), sent.to("cpu", copy=True)))

    call = call_for(module, batch)
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(listen, with_kwargs=True, prepend=True))
        try:
            output = module(*call.positional, **call.named)
        except (TypeError, RuntimeError, IndexError, KeyError, AttributeError) as error:
            passed = [type(item).__name__ for item in call.positional] + list(call.named)
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(
                f"the module failed on batch {number}, given ({', '.join(passed)}): {cause}"
            ) from error
    items = _items(output)
    outputs = _tables(items)
    if heard and heard[-1].sent.shape[:-1] == (1,):  # squeeze() drops a lone row's dimension
        outputs = {key: table.reshape(1, -1) for key, table in outputs.items()}
    single = [key for key, item in items.items() if isinstance(item, Tensor) and item.numel() <= 1]
    plain = [key for key, item in items.items() if isinstance(item, int | float | str | None)]
    return Run(heard, outputs, [key for key in items if key not in single + plain])


def _items(output: Any) -> dict[Any, Any]:
    """What the module returned that may be its predictions."""
    if isinstance(output, Mapping):
        return {"logits": output["logits"]} if "logits" in output else dict(output)
    if hasattr(output, "logits"):
        return {"logits": output.logits}
    return dict(enumerate(output if isinstance(output, tuple | list) else [output]))


def _tables(items: dict[Any, Any]) -> dict[Any, Tensor]:
    """Those of the items that are tables, each with one row for each input."""
    tensors = {
        key: torch.atleast_1d(item).cpu()
        for key, item in items.items()
        if isinstance(item, Tensor) and item.is_floating_point() and item.numel()
    }
    rows = {
        key: item.reshape(len(item), -1)
        for key, item in tensors.items()
        if sum(size > 1 for size in item.shape[1:]) <= 1
    }
    if not rows:
        shapes = [tuple(item.shape) for item in tensors.values()]
        raise ValueError(
            "the module must return logits or probabilities of shape (inputs, labels), but gives "
            + (f"shape {shapes[0]}: return one position, or flatten them" if shapes else "none")
        )
    return rows


def _find_head(module: Module, batch: Any, layers: list[Any], *, named: bool) -> Head:
    outputs = _run(module, batch, [], 0).outputs  # their widths spare listening to every layer
    widths = {1} | {size for output in outputs.values() for size in output.shape}
    run = _run(module, batch, [layer for layer in layers if layer.out_features in widths], 0)
    found = heads.explanations(run)
    if not found:
        raise _mismatch(run, 0)
    # Features that are returned beside the logits may come from a linear layer too.
    received = [heard.received for heard in run.heard if heard.layer in [h.layer for h in found]]
    last = [
        head
        for head in found
        if not any(torch.equal(run.outputs[head.output], table) for table in received)
    ] or found
    if len({(head.layer, head.turn) for head in last}) > 1:
        names = {layer: name for name, layer in module.named_modules()}
        raise ValueError(
            "the module returns the outputs of several linear layers, "
            f"{', '.join(repr(names[head.layer]) for head in last)}: name one with head=, or "
            "return only the logits"
        )
    if not named:
        _require_no_rival(run, last)
    return min(last, key=lambda head: head.link == "logits" and head.layer.out_features == 1)


def _require_no_rival(run: Run, found: list[Head]) -> None:
    """Raise unless every output comes from the head or is its input. Another may be the logits."""
    received = [heard.received for heard in run.heard if heard.layer is found[0].layer]
    for key in run.returned:
        is_input = key in run.outputs and any(torch.equal(run.outputs[key], f) for f in received)
        if not is_input and all(head.output != key for head in found):
            raise ValueError(
                f"the module has several outputs. A linear layer gives output {found[0].output!r}, "
                f"but not output {key!r}, so the first may be only features. If it is the "
                "predictions, name its layer with head=, or return it alone"
            )


def _read(module: Module, batch: Any, head: Head, number: int) -> tuple[Tensor, Tensor]:
    """A batch's embeddings, and the module's own logits."""
    run = _run(module, batch, [head.layer], number)
    if (found := head.embeddings(run)) is None:
        raise _mismatch(run, number)
    return found, head.own_logits(run)


def _mismatch(run: Run, number: int) -> ValueError:
    if any(output.isnan().any() for output in run.outputs.values()):
        return ValueError(f"the module predicts NaN on batch {number}: check it, and its inputs")
    if any(heard.sent.ndim == 1 for heard in run.heard):
        return ValueError(
            "the module's output is not a table of inputs by labels: each batch needs a first "
            "dimension that counts its inputs"
        )
    return ValueError(
        f"no linear layer that was tried rebuilds the module's output on batch {number}, so it is "
        "not a softmax model of that layer's input. It may cap, mask or mix its logits, or give "
        f"each label a sigmoid of its own. Otherwise {_BY_HAND}"
    )


def _require_repeatable(module: Module, batches: Iterable[Any], head: Head, first: Tensor) -> None:
    """Raise if a second pass begins with other rows, as the next model's pass would."""
    if isinstance(batches, Iterator) or (batch := next(iter(batches), None)) is None:
        return
    again, _ = _read(module, batch, head, 0)
    allowed = max(1e-4, 4 * torch.finfo(first.dtype).eps) * first.abs().max()
    if again.shape != first.shape or (again - first).abs().max() > allowed:
        raise ValueError(
            "a second pass gave other embeddings, so the rows would not line up between two "
            "models. Either the batches are shuffled or augmented at random (give both models the "
            "same list(batches)), or the module is random even in evaluation mode"
        )
