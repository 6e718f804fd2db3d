"""What a claim is, and what makes one complete."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import markup

PROVENANCES = ("from the paper", "as reported second-hand", "reconstructed", "derived here")
VERDICTS = ("reproduced", "partly reproduced", "not reproduced", "measured", "not attempted")

# For each kind of statement, the groups of levels from which it needs one check each.
NEEDS: dict[str, list[tuple[str, ...]]] = {
    "definition": [],
    "theorem": [("proved", "symbolic"), ("numeric",), ("breaks",)],
    "counterexample": [("proved", "general", "symbolic", "exact")],
    "pitfall": [("proved", "general", "symbolic", "exact", "measured")],
    "experiment": [("measured",)],
}


@dataclass(frozen=True)
class Check:
    """One line printed by a check."""

    claim: str
    level: str
    says: str


@dataclass(frozen=True)
class Part:
    """One part of an experiment's claim, with a verdict of its own."""

    verdict: str
    says: str


def parts(text: str) -> list[Part]:
    """The items of a box's list that open with a verdict, as ``- *Reproduced:* …`` does."""
    item = rf"^- \*({'|'.join(VERDICTS)}):\* (.+(?:\n +\S.*)*)"
    with_numbers = markup.replace(markup.NUMBER, lambda found: found["shown"], text)
    found = re.findall(item, with_numbers, re.MULTILINE | re.IGNORECASE)
    return [Part(verdict.lower(), markup.plain(says)) for verdict, says in found]


@dataclass
class Claim:
    """A statement, as its page gives it."""

    id: str
    kind: str
    title: str
    source: str
    provenance: str
    verdict: str | None
    page: str
    proved: bool = False
    uses: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    used_by: list[str] = field(default_factory=list)
    fingerprint: str = ""
    cites: list[str] = field(default_factory=list)
    """The classical theorems that the machine's proof rests on."""
    not_proved: str = ""
    """What the box says that the machine has not proved."""
    parts: list[Part] = field(default_factory=list)


def faults(claims: list[Claim]) -> Iterator[tuple[Claim, str]]:
    """What is missing from claims that are listed in reading order."""
    earlier: set[str] = set()
    for claim in claims:
        levels = {check.level for check in claim.checks}
        for group in [] if claim.verdict == "not attempted" else NEEDS[claim.kind]:
            if not levels.intersection(group):
                yield claim, f"has no {' or '.join(group)} check"
        if claim.kind == "theorem" and not claim.proved:
            yield claim, "has no proof"
        if (claim.kind == "experiment") != (claim.verdict is not None):
            yield (
                claim,
                "has a verdict, but is no experiment" if claim.verdict else "has no verdict",
            )
        if "reproduced" in (claim.verdict or "") and not claim.tables:
            yield claim, "has no table of its figures before it"
        short = {part.verdict for part in claim.parts} & {"partly reproduced", "not reproduced"}
        if claim.verdict == "reproduced" and short:
            yield claim, f"is called reproduced, but a part of it is {min(short)}"
        if claim.id in earlier:
            yield claim, "is stated twice"
        for used in claim.uses:
            if used not in earlier:  # which also rules out a circular proof
                yield claim, f"uses {used}, which comes later"
        earlier.add(claim.id)
