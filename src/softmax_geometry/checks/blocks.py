"""The block that turns assertions into one line of the ledger."""

import html
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import numpy as np
from IPython.display import display

from . import callers

LEVELS = ("proved", "general", "symbolic", "exact", "numeric", "breaks", "measured")
EXACT_LEVELS = LEVELS[:4]
LABELS = {level: level for level in LEVELS} | {"general": "one step"}
ID = r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*"
LINE = re.compile(rf"✓ (?P<level>{'|'.join(LEVELS)}) \[(?P<claim>{ID})\] (?P<says>.+)")

Bundle = Mapping[str, object]  # one output of a notebook, in each of its formats


class CheckFailed(AssertionError):
    """A check did not establish what it says."""


class Refuted(CheckFailed):
    """An assertion was shown to be false.

    Its `instance` is where: the parameters of a `hunt`, the values of the symbols for `equal`,
    the number for `within`, and for `close` and `at_most` a dictionary of the arrays ``left``
    and ``right`` and the ``index`` of the worst entry. Its `doubt`, if not empty, says why the
    failure may be an accident, which a ``breaks`` check does not accept.
    """

    def __init__(
        self, *args: object, instance: object = None, doubt: str = "", shown: Bundle | None = None
    ) -> None:
        super().__init__(*args)
        self.instance = instance
        self.doubt = doubt
        self._shown = shown


class Undecided(CheckFailed):
    """An assertion was neither proved nor refuted."""


@dataclass
class _Evidence:
    level: str
    kinds: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    shown: list[Bundle] = field(default_factory=list)


_open: ContextVar[_Evidence | None] = ContextVar("open check", default=None)


def record(*kinds: str, note: str = "", finding: str = "", shown: Bundle | None = None) -> None:
    """Tell the enclosing check, if any, which levels a passed assertion can support.

    A page shows the `finding` in the check's line, and the `note` when the line is opened.
    """
    if (evidence := _open.get()) is not None:
        evidence.kinds.update(kinds)
        if shown:
            evidence.shown.append(shown)
        if finding:
            evidence.findings.append(finding)
        # Whether two measured notes coincide depends on the processor, so those are all kept.
        if note and ("≈" in note or note not in evidence.notes):
            evidence.notes.append(note)


@dataclass(frozen=True, repr=False)
class _Line:
    claim: str
    level: str
    says: str
    findings: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        return f"✓ {self.level} [{self.claim}] {self.says}{_bracketed(self.notes)}"

    def _repr_html_(self) -> str:
        badge = f'<b class="level {self.level}">✓ {LABELS[self.level]}<span>:</span></b>'
        line = f"{badge} {html.escape(self.says + _bracketed(self.findings))}"
        attributes = f'class="check" title="{self.claim}"'
        if not self.notes:
            return f"<p {attributes}>{line}</p>"
        notes = html.escape("; ".join(self.notes))
        return f"<details {attributes}><summary>{line}</summary>Checked: {notes}</details>"


def _bracketed(remarks: list[str]) -> str:
    return f" ({'; '.join(remarks)})" if remarks else ""


@contextmanager
def check(claim: str, level: str, says: str) -> Iterator[None]:
    """Run the enclosed assertions as one check of a claim, and show what they established.

    The block must contain an assertion that fits its level: a ``symbolic`` check whose
    expressions have no free symbols fails, and so does an ``exact`` one that compares floats.

    At level ``breaks`` the block states something false, and passes only if an assertion is
    refuted. Any other error, an undecided assertion included, still fails. So does a gap that
    may be rounding, and a refutation before the block's last statement: that is a failed
    precondition.

    Parameters
    ----------
    claim
        The id of a statement in the book.
    level
        One of the levels in :doc:`/book/reference/checks`.
    says
        One line for the reader.

    Examples
    --------
    >>> import sympy as sp
    >>> from softmax_geometry.checks import equal
    >>> a, b = sp.symbols("a b")
    >>> with check("binomial", "breaks", "the cross term is needed"):
    ...     equal((a + b) ** 2, a**2 + b**2)
    ✓ breaks [binomial] the cross term is needed
    """
    if level not in LEVELS:
        raise ValueError(f"level must be one of {', '.join(LEVELS)}, but is {level!r}")
    if not re.fullmatch(ID, claim):
        raise ValueError(f"{claim!r} is not a claim id: use lower-case words joined by hyphens")
    if not says.strip() or "\n" in says:
        raise ValueError(f"the check of {claim} must say what it establishes, in one line")
    if _open.get() is not None:
        raise ValueError(f"the check of {claim} is inside another check")
    evidence = _Evidence(level)
    token = _open.set(evidence)
    try:
        yield
    except Refuted as error:
        if level != "breaks":
            message = f"{claim}: it is false that {says}: {error}"
            raise Refuted(message, instance=error.instance, doubt=error.doubt) from error
        if doubt := error.doubt or _failed_precondition(error):
            raise CheckFailed(f"{claim}: it is not shown that {says}: {doubt}") from error
        evidence.notes.clear()
        evidence.findings.clear()
        evidence.shown = [error._shown] if error._shown else []
    else:
        if level == "breaks":
            raise CheckFailed(f"{claim}: nothing was refuted, so it is not shown that {says}")
        if level not in evidence.kinds:
            why = ", since one only restates itself" if "circular" in evidence.kinds else ""
            raise CheckFailed(f"{claim}: the block has no assertion of level {level}{why}")
        if level in EXACT_LEVELS and evidence.kinds & {"numeric", "measured"}:
            raise CheckFailed(f"{claim}: a check of level {level} may not rest on floats")
    finally:
        _open.reset(token)
    for bundle in evidence.shown if level in ("proved", "general", "breaks") else []:
        display(bundle, raw=True)
    display(_Line(claim, level, says, evidence.findings, evidence.notes))


def _failed_precondition(error: Refuted) -> str:
    """A complaint if the refutation came before the statement that the block sets out to break."""
    _, block, *inner = callers.places(error)
    early = callers.skipped_a_call(block, after_line=block.tb_frame.f_lineno)
    # A function may state several conclusions, and any may break. But `holds` opens one as a guard.
    if inner and inner[-1].tb_frame.f_code is holds.__code__:
        early = early or any(callers.skipped_a_call(place) for place in inner[:-1])
    return f"a precondition failed, and the rest of the block did not run: {error}" if early else ""


def holds(condition: object) -> None:
    """Assert a plain truth value. By itself it supports no level: it adds to other assertions.

    A condition that mentions floats is numeric evidence, which an exact check refuses.
    """
    if not isinstance(condition, bool | np.bool_):
        raise TypeError(f"holds takes one True or False, but got a {type(condition).__name__}")
    if not condition:
        raise Refuted("a condition is false")
    evidence = _open.get()
    exact = evidence is not None and evidence.level in EXACT_LEVELS
    if exact and callers.compares_floats(sys._getframe(1), condition):
        record("numeric")
