"""Each level of check passes a true statement, and fails a false or an empty one."""

import numpy as np
import pytest
import sympy as sp
from bs4 import BeautifulSoup

from softmax_geometry.checks import (
    LEVELS,
    CheckFailed,
    Refuted,
    Undecided,
    at_most,
    blocks,
    check,
    close,
    differ,
    equal,
    holds,
    hunt,
    nonnegative,
    within,
)

x, n = sp.Symbol("x", real=True), sp.Symbol("n", integer=True, positive=True)
A, B, P = (sp.MatrixSymbol(name, n, n) for name in "ABP")
PROJECTOR = {P.T: P, P * P: P}
UNDECIDABLE = sp.Function("h")(x)

TRUE = {
    "general": lambda: equal((A * B).T, B.T * A.T),
    "symbolic": lambda: equal(sp.Matrix([[1, x], [0, 1]]) ** 2, [[1, 2 * x], [0, 1]]),
    "exact": lambda: equal(sp.sqrt(8), 2 * sp.sqrt(2)),
    "numeric": lambda: close(0.1 + 0.2, 0.3),
    "measured": lambda: within("score", 0.5, 0.4, 0.6),
}
FALSE = {
    "general": lambda: equal((A * B).T, A.T * B.T),
    "symbolic": lambda: equal(sp.Matrix([[1, x], [0, 1]]) ** 2, [[1, x**2], [0, 1]]),
    "exact": lambda: equal(sp.Rational(1, 3), sp.Rational(333333333333333333, 10**18)),
    "numeric": lambda: close(1e-20, 1.00001e-20),
    "measured": lambda: within("score", 0.7, 0.4, 0.6),
}


@pytest.mark.parametrize("level", TRUE)
def test_a_true_statement_prints_its_line_and_cannot_be_a_break(level, capsys):
    with check("some-claim", level, "it holds"):
        TRUE[level]()
    assert capsys.readouterr().out.startswith(f"✓ {level} [some-claim] it holds")
    with pytest.raises(CheckFailed, match="nothing was refuted"), check("c", "breaks", "it fails"):
        TRUE[level]()


@pytest.mark.parametrize("level", FALSE)
def test_a_false_statement_fails_silently_and_can_be_a_break(level, capsys):
    with pytest.raises(Refuted, match="some-claim"), check("some-claim", level, "it holds"):
        FALSE[level]()
    assert capsys.readouterr().out == ""
    with check("some-claim", "breaks", "it fails"):
        FALSE[level]()
    assert capsys.readouterr().out == "✓ breaks [some-claim] it fails\n"


@pytest.mark.parametrize("level", ["general", "symbolic", "exact", "breaks"])
@pytest.mark.parametrize("assertion", [equal, differ])
def test_what_sympy_cannot_decide_fails(level, assertion):
    with pytest.raises(Undecided), check("c", level, "who knows"):
        assertion(UNDECIDABLE, x)


def test_a_true_identity_beyond_sympy_is_not_called_false():
    with pytest.raises(Undecided):
        equal(sp.atan(sp.exp(x)) + sp.atan(sp.exp(-x)), sp.pi / 2)


def test_witnesses_obey_assumptions():
    positive = sp.Symbol("p", positive=True)
    equal(sp.sqrt(positive**2), positive)
    differ(sp.sqrt(x**2), x)


def test_hypotheses_prove_what_follows_and_no_more():
    rest = sp.Identity(n) - P
    equal(rest.T * rest, rest, given=PROJECTOR)
    equal(B.T * P, B.T, given=PROJECTOR | {P * B: B})
    for left, right in [(rest.T * rest, P), (P * B, B), (P * A * P, P * A), (2 * P * P, P)]:
        with pytest.raises(Undecided):
            equal(left, right, given=PROJECTOR)
    with pytest.raises(Undecided, match="circle"):
        equal(A, P, given={A: B, B: A})


@pytest.mark.parametrize("level", LEVELS)
def test_a_block_needs_a_real_assertion(level):
    with pytest.raises(CheckFailed), check("c", level, "nothing"):
        holds(True)


@pytest.mark.parametrize(
    ("claimed", "given"),
    [("general", "symbolic"), ("symbolic", "exact"), ("exact", "numeric"), ("measured", "numeric")],
)
def test_a_level_cannot_be_overstated(claimed, given):
    with pytest.raises(CheckFailed, match="no assertion of level"), check("c", claimed, "more"):
        TRUE[given]()


def test_floats_are_kept_out_of_exact_checks():
    with pytest.raises(TypeError, match="float"):
        equal(sp.Rational(1, 2), 0.5)
    with pytest.raises(CheckFailed, match="floats"), check("c", "exact", "mixed"):
        TRUE["exact"]()
        TRUE["numeric"]()


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: close(np.nan, 1), CheckFailed),
        (lambda: close([], []), CheckFailed),
        (lambda: close([1, 2], [[1], [2]]), CheckFailed),
        (lambda: within("score", np.nan, 0, 1), CheckFailed),
        (lambda: equal(sp.eye(2), sp.eye(3)), CheckFailed),
        (lambda: holds(None), TypeError),
        (lambda: 1 / 0, ZeroDivisionError),
    ],
)
def test_a_mistake_is_not_a_refutation(mistake, error):
    with pytest.raises(error) as caught, check("c", "breaks", "by accident"):
        mistake()
    assert not isinstance(caught.value, Refuted)


def test_a_measured_value_comes_back_marked():
    assert within("", 0.61589, 0, 1) == "≈0.616"
    assert within("", -1.9e7, -1e8, 0, spec=".1e") == "≈-1.9e7"


def test_limits_are_evaluated_and_count_as_general():
    with check("c", "general", "a limit"):
        equal(sp.Limit(sp.sin(x) / x, x, 0), 1)
    with pytest.raises(Refuted):
        equal(sp.Limit(sp.sin(x) / x, x, 0), 2)


def test_signs_are_proved_refuted_or_left_undecided():
    nonnegative(x**2 - 2 * x + 1)
    with pytest.raises(Refuted):
        nonnegative(x**2 - 2 * x)
    t, y = sp.Symbol("t", positive=True), sp.Symbol("y", real=True)
    for settled in (sp.exp(x) - 1 - x, t - 1 - sp.log(t), x**2 + y**2 - x * y):
        nonnegative(settled)
    with pytest.raises(Undecided):
        nonnegative(sp.gamma(t) - sp.Rational(1, 2))


def test_the_optimiser_finds_a_violation_that_sampling_misses(rng):
    def peak(height):
        return lambda v: (height / (1 + ((v - 2) ** 2).sum()), 1)

    hunt(peak(1), 6, rng)
    with pytest.raises(Refuted):
        hunt(peak(1.001), 6, rng)
    with pytest.raises(Refuted):
        at_most([1, 2.001], 2)


def test_a_hunt_whose_hypotheses_never_hold_fails(rng):
    def outside(_):
        raise ValueError("not in general position")

    with pytest.raises(CheckFailed, match="only 0 of 200"):
        hunt(outside, 2, rng)


def test_a_tick_shows_its_finding_and_folds_its_band(monkeypatch):
    shown = []
    monkeypatch.setattr(blocks, "display", shown.append)
    with check("claim", "measured", "they <agree>"):
        within("agreement", 0.93, 0.9, 0.95)
        close(1.0, 1.0)
    tick = BeautifulSoup(shown[0]._repr_html_(), "html.parser").details
    assert tick.summary.extract().text == "✓ measured: they <agree> (agreement ≈0.93)"
    assert tick.text == "Checked: agreement ≈0.93, band 0.9 to 0.95; to 1e-9"
