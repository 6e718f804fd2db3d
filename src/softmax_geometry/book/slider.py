"""A figure with a slider. It needs no kernel and no library, so it works on the static site."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from io import BytesIO

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

_MOVE = (
    "const box = this.closest('.slider'), frames = box.querySelectorAll('img');"
    "frames.forEach((frame, i) => frame.style.display = i == this.value ? 'block' : 'none');"
    "this.ariaValueText = box.querySelector('output').value = frames[this.value].dataset.value;"
)


def _render(figure: Figure) -> Image.Image:
    figure.savefig(buffer := BytesIO(), format="png")
    plt.close(figure)
    return Image.open(buffer).convert("RGB")


def _png(image: Image.Image) -> str:
    image.quantize(128, Image.Quantize.FASTOCTREE).save(buffer := BytesIO(), "PNG", optimize=True)
    return b64encode(buffer.getvalue()).decode()


def slider(
    draw: Callable[[float], Figure],
    label: str,
    values: Sequence[float],
    *,
    start: float,
    printed: Sequence[float],
) -> None:
    """Draw a figure at each of some values, and show them one at a time.

    Parameters
    ----------
    draw
        Makes the figure for one value. Keep its axes' limits fixed.
    label
        The name of the value.
    values, start
        Where the slider can stop, and where it begins.
    printed
        The values whose figures stand one above the other in the PDF.
    """
    if missing := {start, *printed} - set(values):
        raise ValueError(f"{min(missing):g} is not one of the slider's values")
    frames = {}
    for value in values:
        figure = draw(value)
        figure.suptitle(f"{label} = {value:g}", fontsize=11)
        frames[value] = _render(figure)
    width, height = frames[start].size
    still = Image.new("RGB", (width, height * len(printed)))
    for place, value in enumerate(printed):
        still.paste(frames[value], (0, place * height))
    images = "\n".join(
        f'<img alt="The figure at {escape(label)} = {value:g}" data-value="{value:g}" '
        f'style="display:{"block" if value == start else "none"};margin:auto;max-width:100%" '
        f'src="data:image/png;base64,{_png(frame)}">'
        for value, frame in frames.items()
    )
    control = (
        f'<label style="display:flex;gap:.7em;align-items:center;max-width:30em;margin:.5em auto">'
        f'{escape(label)} <input type="range" autocomplete="off" style="flex:1;width:0" min="0" '
        f'max="{len(values) - 1}" value="{list(values).index(start)}" aria-valuetext="{start:g}" '
        f'oninput="{_MOVE}"><output style="min-width:3em">{start:g}</output></label>'
    )
    bundle = {
        "text/html": f'<div class="slider">\n{images}\n{control}</div>',
        "image/png": _png(still),
        "text/plain": f"<A figure with a slider for {label}>",
    }
    display(bundle, raw=True)
