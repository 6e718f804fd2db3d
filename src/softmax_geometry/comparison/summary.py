"""The plain sentences that open a report. They say only what its lines say."""

import math

from .catalogue import BOUNDS
from .wording import Data, number

_ABOUT_EMBEDDINGS = ("cca_from_distance", "alignment", "rep_from_distance", "fg_from_llv")


def summary(data: Data) -> list[str]:
    """Three short paragraphs: the predictions, the representations, and the guarantee."""
    first = " ".join(filter(None, [_rounding(data), _predictions(data)]))
    return [first, _representations(data), _guarantee(data)]


def _rounding(data: Data) -> str:
    """What the tables miss of a module that rounds its output. It qualifies all that follows."""
    sentences = []
    for letter, model in data["models"].items():
        if gap := model.get("rounding"):
            sentences.append(
                f"{letter.upper()} rounds its output, which alone changes its top prediction on "
                f"{gap['changed']:,} of {gap['inputs']:,} inputs and costs a mean KL of "
                f"{number(gap['kl'])} nats."
            )
    if not sentences:
        return ""
    return " ".join([*sentences, "The rest of this report leaves that rounding out."])


def _share(count: int, total: int) -> str:
    """A percentage that is 0% or 100% only if it is exactly that."""
    percent = 100 * count / total
    if 99 < percent < 100:
        return "over 99%"
    if 0 < percent < 0.1:
        return "under 0.1%"
    return f"{percent:.1f}%" if percent < 10 else f"{percent:.0f}%"


def _equivalent(data: Data) -> bool:
    return bool(data["measures"].get("equivalent", {}).get("value"))


def _predictions(data: Data) -> str:
    measures = data["measures"]
    if "kl" not in measures:
        text = "The models have different labels, so no KL compares their predictions."
        if found := measures.get("fisher_rao_agreement"):
            text += (
                " Their agreement on which inputs get similar predictions is "
                f"{found['value']:z.2f}, where 1 is complete and chance is 0."
            )
        return text
    return " ".join(filter(None, [_top_predictions(data), _kl(data), _parts(data)]))


def _top_predictions(data: Data) -> str:
    top, n = data["measures"].get("top1_agreement"), data["inputs"]
    if not top:
        return ""
    subject = "Without it, B" if _rounding(data) else "B"
    if not top["changed"]:
        where = f"all {n:,} inputs" if n > 1 else "the one input"
        return f"{subject} keeps A's top prediction on {where}."
    text = (
        f"{subject} changes A's top prediction on {top['changed']:,} of {n:,} inputs "
        f"({_share(top['changed'], n)})"
    )
    if top["confident"]:
        text += (
            f", and on {top['confident_changed']:,} of the {top['confident']:,} where A gave it "
            "more than half the probability"
        )
    return text + "."


def _kl(data: Data) -> str:
    kl = data["measures"]["kl"]
    if kl["value"] == "inf":
        return "KL is infinite, because B rules out a label that A allows."
    if _equivalent(data):
        return (
            "The predictions are equal up to the rounding of the models' tables, which leaves a "
            f"mean KL of {number(kl['value'])} nats."
        )
    text = f"KL from A to B is {number(kl['value'])} nats on average"
    if worst := data.get("worst_inputs"):
        text += f", with median {number(kl['median'])}, and reaches {number(kl['max'])} at row "
        text += str(worst[0]["row"])
    return text + "."


def _parts(data: Data) -> str:
    """The two swaps, unless one does so much more harm than B that it shows other coordinates."""
    swaps = data["measures"].get("head_and_body")
    if not swaps or _equivalent(data) or not 0 < float(swaps["value"]) < math.inf:
        return ""
    if max(float(swaps["head"]), float(swaps["body"])) > 2 * swaps["value"]:
        return ""
    text = (
        f"If the models share coordinates, B's head alone costs {number(swaps['head'])} nats, and "
        f"its body alone {number(swaps['body'])}"
    )
    if swaps["inputs"] < data["inputs"]:
        text += f", on a sample of {swaps['inputs']:,} inputs whose KL is {number(swaps['value'])}"
    return text + "."


def _representations(data: Data) -> str:
    found = data["measures"].get("mean_cca")
    if not found:
        return f"The representations are not compared. {data['left_out'].get('mean_cca', '')}"
    if not found.get("held_out_null_range"):
        return (
            f"The representations have a mean canonical correlation of {found['value']:z.2f}, and "
            f"shuffled inputs give {found['null']:z.2f}. No held-out value confirms it."
        )
    low, high = found["held_out_null_range"]
    # The largest of 19 shuffles is beaten by chance one time in 20. The margin makes that rare.
    beyond_chance = found["held_out"] > high + (high - low) / 2
    verdict = "are" if beyond_chance else "are not clearly"
    text = (
        f"The representations {verdict} more alike than chance: on held-out inputs their mean "
        f"canonical correlation is {number(found['held_out'])}, where shuffled inputs reach "
        f"{high:z.2g}"
    )
    width = max(model["width"] for model in data["models"].values())
    if data["inputs"] > width:
        return f"{text} and a linear copy has 1."
    return f"{text}. With only {data['inputs']:,} inputs at width {width:,}, a likeness can hide."


def _at_least(value: float) -> float:
    """Three decimals, rounded down so that a guarantee stays true."""
    return math.floor(1000 * value) / 1000


def _guarantee(data: Data) -> str:
    if _equivalent(data):
        return (
            "Guaranteed on these inputs, up to that rounding: the parts of the two embeddings "
            "that the predictions see are linear images of each other."
        )
    useful = {key: bound for key, bound in data["bounds"].items() if bound["informative"]}
    claims = []
    if share := useful.get("certified_share"):
        claims.append(
            f"B's embedding explains at least {_at_least(share['value']):.1%} of the variance of "
            f"A's logits (chance {share['trivial']:.1%})"
        )
    if mean := useful.get("relative_mean") or useful.get("certified_mean"):
        claims.append(
            "the mean canonical correlation of B's embedding with A's logits is at least "
            f"{_at_least(mean['value']):.3f} (chance {mean['trivial']:.3f})"
        )
    if claims:
        return f"Guaranteed on these inputs: {', and '.join(claims)}."
    if titles := [BOUNDS[key].title for key in _ABOUT_EMBEDDINGS if key in useful]:
        return f"About the representations, only this is guaranteed: {'; '.join(titles)}."
    tried = {"certified_share", *_ABOUT_EMBEDDINGS} & set(data["bounds"])
    cause = "no bound on them beats its baseline" if tried else "no bound on them applies"
    return f"Nothing is guaranteed about the representations: {cause}."
