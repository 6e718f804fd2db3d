"""Small inline SVG plots. The core draws its own, since it may be installed without matplotlib."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

_STYLES = (("#0072B2", "none"), ("#E69F00", "6 3"), ("#888888", "2 3"))
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 388, 28, 218


def _y(share: float) -> float:
    return _BOTTOM + share * (_TOP - _BOTTOM)


def _text(x: float, y: float, text: str, more: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {more}>{escape(text)}</text>'


def _frame(
    body: str, alt: str, names: tuple[str, str], ticks: Sequence[Mapping[str, float]]
) -> str:
    """Axes around `body`. Ticks map a label to its share of the axis."""
    marks = [_text(_LEFT + s * (_RIGHT - _LEFT), _BOTTOM + 15, t) for t, s in ticks[0].items()]
    marks += [_text(_LEFT - 6, _y(s) + 4, t, 'text-anchor="end"') for t, s in ticks[1].items()]
    return (
        f'<svg viewBox="0 0 404 256" role="img" aria-label="{escape(alt)}" font-size="12" '
        f'fill="currentColor"><path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" '
        f'stroke="currentColor"/>{"".join(marks)}{_text(218, 251, names[0])}'
        + _text(-123, 12, names[1], 'text-anchor="middle" transform="rotate(-90)"')
        + f"{body}</svg>"
    )


def correlations(curves: Mapping[str, Sequence[float]], alt: str) -> str:
    """Up to three lists of correlations against their rank, on a log scale if there are many."""
    count, low = max(map(len, curves.values())), -1 if min(map(min, curves.values())) < -0.02 else 0
    warp: Callable[[float], float] = math.log if count > 30 else float

    def along(rank: int) -> float:
        return 0.02 + 0.96 * (warp(rank) - warp(1)) / (warp(count) - warp(1)) if count > 1 else 0.5

    body = ""
    for place, ((name, values), (colour, dashes)) in enumerate(
        zip(curves.items(), _STYLES, strict=False)
    ):
        points = [
            (_LEFT + along(rank) * (_RIGHT - _LEFT), _y((value - low) / (1 - low)))
            for rank, value in enumerate(values, start=1)
        ]
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        body += f'<polyline points="{" ".join(f"{x:.0f},{y:.0f}" for x, y in points)}" {pen}/>'
        if count <= 30:
            body += "".join(
                f'<circle cx="{x:.0f}" cy="{y:.0f}" r="2.5" fill="{colour}"/>' for x, y in points
            )
        body += f'<path d="M{60 + 110 * place} 10h24" {pen}/>'
        body += _text(88 + 110 * place, 14, name.replace("_", " "), "")
    ranks = [10**i for i in range(len(str(count)))] if count > 30 else [1, (count + 1) // 2, count]
    heights = {f"{low + share * (1 - low):g}": share for share in (0, 0.5, 1)}
    return _frame(body, alt, ("rank", "correlation"), ({str(r): along(r) for r in ranks}, heights))


def scatter(a: Sequence[float], b: Sequence[float], alt: str) -> str:
    """One model's distances against the other's."""
    top = max(*a, *b)
    dots = "".join(
        f"M{_LEFT + x / top * (_RIGHT - _LEFT):.0f} {_y(y / top):.0f}h0"
        for x, y in zip(a, b, strict=True)
    )
    body = f'<path d="M{_LEFT} {_BOTTOM}L{_RIGHT} {_TOP}" stroke="#888888"/>'
    body += (
        f'<path d="{dots}" stroke="#0072B2" stroke-width="3" stroke-linecap="round" opacity=".7"/>'
    )
    ticks = {f"{share * top:.2g}": share for share in (0, 0.5, 1)}
    return _frame(body, alt, ("distance in A", "distance in B"), (ticks, ticks))
