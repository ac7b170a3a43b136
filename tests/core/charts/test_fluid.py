from xml.etree import ElementTree

import numpy as np

from adaptation_core.base import Table
from adaptation_core.charts.chart import Axis, Band, Chart, Line, Points
from adaptation_core.charts.fluid import render_fluid
from adaptation_core.charts.styles import BLUE, Style

DOT = Style(BLUE, marker="circle")


def drawn(*marks, name="a", aspect=1.0):
    chart = Chart(name, Axis(name, 0, 10), Axis(name, 1, 100, log=True), marks, name, Table({}))
    return ElementTree.fromstring(render_fluid(chart, aspect))


def test_marks_sit_at_their_share_of_each_axis_and_a_gap_lifts_the_pen():
    line = Line([0, 5, 6, 10, 10], [1, 10, np.nan, 100, 1e300], Style(BLUE))
    image = drawn(line, Band([0, 10], [1, 1], [10, 100], DOT), Points([2.5, 11], [10, 10], DOT))
    band, trace = (path.get("d") for path in image.iter("path"))
    assert band == "M0 4000 4000 4000 4000 0 0 2000"
    assert trace == "M0 4000 2000 2000M4000 0 4000 -400000"
    dots = [(one.get("x"), one.get("y")) for one in image if one.find("circle") is not None]
    assert dots == [("25.00%", "50.00%")]


def test_an_arrowhead_points_along_its_line_as_that_is_stretched():
    arrow = Line([0, 5], [1, 10], Style(BLUE), is_arrow=True)
    for aspect, degrees in ((1, -45), (3**0.5, -30)):
        _, head = drawn(arrow, aspect=aspect).iter("path")
        assert head.get("transform").endswith(f"rotate({degrees})")
    assert len(list(drawn(arrow._replace(x=[5, 5], y=[10, 10])).iter("path"))) == 1


def test_text_stays_text():
    name = '</svg><script>"&'
    image = drawn(Points([1], [2], DOT, tips=[name], captions=[name]), name=name)
    assert list(image.itertext()).count(name) == 4
    assert image.get("aria-label") == f"{name}. {name}"
