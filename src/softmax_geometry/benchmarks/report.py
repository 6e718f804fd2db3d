"""The whole report of `compare`, beside the loop that a user would write for KL alone."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from .. import corpus
from ..released.hub import locate

MODELS, CONTEXTS, BATCH = ("gpt2", "distilgpt2"), 10_000, 16


def kl_loop(texts: list[str]) -> float:
    """The mean KL at the ends of the texts, by one pass for each text that no other begins with.

    The texts are sorted by length, so that little is padded.
    """
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    places = [locate(name) for name in MODELS]
    tokenizer = AutoTokenizer.from_pretrained(places[0][0], revision=places[0][1])
    networks = [AutoModelForCausalLM.from_pretrained(name, revision=at) for name, at in places]
    tokens = sorted(map(tuple, tokenizer(texts)["input_ids"]))
    longest = [ids for ids, after in pairwise([*tokens, ()]) if after[: len(ids)] != ids]
    longest.sort(key=len)
    found = {}
    with torch.inference_mode():
        for start in range(0, len(longest), BATCH):
            batch = longest[start : start + BATCH]
            ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), batch_first=True)
            # Padding on the right needs no mask, since no earlier token attends to it.
            p, q = (network(ids, use_cache=False).logits.log_softmax(-1) for network in networks)
            for row, each in zip(batch, (p.exp() * (p - q)).sum(-1).tolist(), strict=True):
                found.update({row[: end + 1]: each[end] for end in range(len(row))})
    return float(sum(found[ids] for ids in tokens) / len(tokens))


def _measure(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"python {' '.join(arguments)} failed, so there is nothing to measure")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e9


def run() -> None:
    """Run each twice, in turns and in a process of its own. The first run may have to download."""
    if sys.platform == "win32":
        print("The benchmark of the report needs Linux or macOS")
        return
    with tempfile.TemporaryDirectory() as folder:
        loop, report = Path(folder, "loop.txt"), Path(folder, "report.json")
        options = ["--contexts", str(CONTEXTS), "--quiet", "--json", str(report)]
        routes = {
            "a loop for KL alone": ["-m", __name__, str(loop)],
            "compare": ["-m", "softmax_geometry", "compare", *MODELS, *options],
        }
        rounds = [{name: _measure(*route) for name, route in routes.items()} for _ in range(2)]
        ours = json.loads(report.read_text("utf-8"))["measures"]["kl"]["value"]
        error = abs(float(loop.read_text("utf-8")) / ours - 1)
    if not error <= 1e-3:
        raise RuntimeError(f"the two values of KL differ by {error:.1e}, so no time compares")
    print(
        f"{' and '.join(MODELS)} on {CONTEXTS:,} contexts: KL {ours:.4f} (relative gap {error:.0e})"
    )
    best = {name: min(found[name][0] for found in rounds) for name in routes}
    for name, seconds in best.items():
        ratio, peak = seconds / best["a loop for KL alone"], max(r[name][1] for r in rounds)
        print(f"  {name:<44}{seconds:7.1f} s {ratio:6.2f}×   peak {peak:.2f} GB")


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(repr(kl_loop(corpus.contexts(CONTEXTS))), "utf-8")
