"""The site's citable addresses. `make addresses` adds the new ones to the released list."""

import re
from pathlib import Path

SITE = Path(__file__).parents[1] / "_build" / "html"
RELEASED = Path(__file__).with_name("data") / "released-addresses.txt"
_ANCHOR = re.compile(r'<(?:section|div class="statement [^"]*") id="([^"]+)"')


def current(site):
    """Every page of the book, every section and every statement."""
    found = set()
    for path in site.glob("book/**/*.html"):
        page, html = path.relative_to(site).as_posix(), path.read_text("utf-8")
        if anchors := _ANCHOR.findall(html):  # a redirect's stub has none
            found |= {page, *(f"{page}#{anchor}" for anchor in anchors)}
    return found


def released():
    return set(RELEASED.read_text("utf-8").split())


def lost(promised, existing, redirects):
    """The promised addresses that neither exist nor redirect, in one step, to one that does."""

    def target(address):
        page, mark, anchor = address.partition("#")
        return redirects.get(address) or redirects.get(page, page) + mark + anchor

    return sorted(a for a in promised if a not in existing and target(a) not in existing)


if __name__ == "__main__":
    RELEASED.write_text("\n".join(sorted(released() | current(SITE))) + "\n", "utf-8")
