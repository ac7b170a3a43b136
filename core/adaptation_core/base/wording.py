"""Small pieces that messages are built from."""

import difflib
import math

NEGLIGIBLE = 1e-14
"""Where numbers are near 1 by design, one as small as this is only rounding."""


def quote(value: object, limit: int = 40) -> str:
    """A user's value as a message shows it: quoted, on one line, and short."""
    text = str(value)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def suggest(word: str, known: list[str]) -> str:
    """The sentence that follows "unknown word": the nearest known one, else all of them."""
    nearest = difflib.get_close_matches(word[:80].lower(), known, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {shortlist(known, 20)}."


def shortlist(names: list[str], limit: int = 6) -> str:
    """Names joined by commas, cut to `limit` with a count of the rest."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def plural(count: int, noun: str) -> str:
    """A count with its noun: "1 task", "1,200 tasks"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def format_number(value: float, digits: int = 3, negligible: float = NEGLIGIBLE) -> str:
    """A number to `digits` significant digits. Up to `negligible` it is 0; NaN is "diverged"."""
    if not math.isfinite(value):
        return "diverged"
    if abs(value) <= negligible:
        return "0"
    text = f"{value:,.0f}" if 10**digits <= abs(value) + 0.5 < 1e9 else f"{value:.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text
