"""Check that the network that was built is the one in the files, with nothing left out."""

import re
from typing import Any

import torch
from transformers.utils import cached_file

from ..core.cautions import SoftmaxGeometryWarning, warn

MERGE = "merge the adapter into the weights, as with peft's merge_and_unload, and save that"

# Constants that older versions stored, and the heads of BERT's other training task.
_HARMLESS = re.compile(
    r"(^|\.)(inv_freq|position_ids|masked_bias|causal_mask|num_batches_tracked|version"
    r"|_float_tensor|relative_position_index|(attn|attention|crossattention)\.bias)$"
    r"|(^|\.)(pooler|seq_relationship|sop_classifier|EncDecAttention\.relative_attention_bias)\."
)
# What fine-tuning adds beside the layers. A tower for images or sound may have its own adapter.
_TUNING = re.compile(r"^(?!.*(vision|visual|audio)).*(?<![a-z])(prompt|prefix|lora|adapter)", re.I)


def require_all_loaded(module: Any, report: Any, name: str, revision: str | None) -> None:
    """Raise if a weight is missing, misshapen or ignored. Warn of a separate part left out."""
    if report["mismatched_keys"]:
        key, stored, wanted = min(report["mismatched_keys"])
        raise ValueError(
            f"its files hold {key} with shape {tuple(stored)}, but its config.json asks for "
            f"{tuple(wanted)}"
        )
    unused = sorted(key for key in report["unexpected_keys"] if not _HARMLESS.search(key))
    if inside := [key for key in unused if _TUNING.match(key) or _lies_inside(module, key)]:
        advice = MERGE if re.search("lora|adapter", inside[0]) else "it would be another model"
        raise ValueError(
            f"its files hold {_some(inside)}, which {type(module).__name__} has no place for: "
            + advice
        )
    if report["missing_keys"]:
        raise ValueError(f"its files lack the weights {_some(sorted(report['missing_keys']))}")
    if not getattr(module, "_hf_peft_config_loaded", False) and _has_adapter(name, revision):
        raise ValueError(f"it has an adapter beside its weights, which would be ignored: {MERGE}")
    if unused:
        warn(
            f"the files of {name} hold {_some(unused)}, which {type(module).__name__} does not "
            "use; the predictions are those without",
            SoftmaxGeometryWarning,
        )


def _some(keys: list[str]) -> str:
    return keys[0] + (f" and {len(keys) - 1} more" if len(keys) > 1 else "")


def _lies_inside(module: Any, key: str) -> bool:
    """Whether a stored tensor adds to a layer that runs, to such a block, or to their list."""
    first, *_ = steps = key.split(".")
    part = module if first in dict(module.named_children()) else module.base_model
    in_block = False
    for step in steps:
        if step not in (children := dict(part.named_children())):
            if isinstance(part, torch.nn.ModuleList) and step.isdecimal():
                return True
            break
        in_block = in_block or isinstance(part, torch.nn.ModuleList)
        part = children[step]
    is_layer = isinstance(getattr(part, "weight", None), torch.nn.Parameter)
    return is_layer or (in_block and steps[-1] in ("weight", "bias"))


def _has_adapter(name: str, revision: str | None) -> bool:
    found = cached_file(
        name,
        "adapter_config.json",
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return found is not None
