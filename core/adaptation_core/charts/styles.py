"""The colours, dashes and markers of a series."""

from typing import Literal, NamedTuple

Dash = Literal["solid", "dashed", "dotted", "dashdot"]
Marker = Literal["", "circle", "square", "diamond", "triangle", "inverted_triangle", "hex", "x"]


class Style(NamedTuple):
    """A series' look. The dash and the marker back up the colour, which never stands alone."""

    colour: str
    dash: Dash = "solid"
    marker: Marker = ""
    hollow: bool = False


# Told apart under the common colour blindnesses, and at least 3:1 against both themes' paper.
BLUE, ORANGE, GREEN, PINK = "#1f7fc4", "#d55e00", "#009e73", "#c2609c"
OCHRE, VIOLET, GREY = "#a88400", "#8270dc", "#7d8590"
PURPLE = "#b84fc9"
INK = "ink"
"""The colour of text, which follows the theme."""
