"""index.html, which shows the first screen's real plots before Python has started."""

import json
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from urllib.parse import quote

from adaptation_core.base.steps import finish
from adaptation_core.charts.chart import Chart
from adaptation_core.charts.svg import render_svg
from adaptation_core.datasets.lesson import LESSON
from adaptation_core.datasets.loaders import Source
from adaptation_core.evidence import gate
from adaptation_core.evidence.exposure import Admission
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.experiments.curves.charts import curve_chart
from adaptation_core.experiments.curves.experiment import LESSON_CURVES
from adaptation_core.experiments.curves.task_charts import fit_chart, surface_chart
from adaptation_studio.course import Course, read_course
from adaptation_studio.links import TABS

_PLOT_WIDTH = 376
_ASSETS = resources.files("adaptation_studio") / "assets"


def first_charts(course: Course) -> list[Chart]:
    """The Adapt tab's three charts, on the last training task. No held-out task takes part."""
    training = [formula for formula in course.formulas() if formula.split == "train"]
    request = LESSON_CURVES.request(course.settings, Source(training))
    ledger, admission = Ledger(), Admission(Ledger())
    admission.admit(request.data, request.config_id, ())
    ledger.absorb(ledger.compose(admission.drafts))
    result = finish(gate.training_only(request, ledger))
    request, task = result.request, result.request.data.tasks[-1]
    updates = max(budget for budget in course.settings.budgets if budget <= 1)
    return [
        fit_chart(request, result.tables, task, updates),
        curve_chart(request, result.table, task.name, updates),
        surface_chart(request, result.tables, task, updates),
    ]


def index_page(static: Path, course_file: bytes, folder: str) -> bytes:
    """The page. It needs no other file to draw itself or to say what went wrong."""
    course, standard = read_course(course_file), Course()
    built = {
        "folder": folder,
        "course": course_file.decode("utf-8-sig", "replace"),
        "standard": {"title": standard.title, "introduction": standard.introduction},
        "has_own_tasks": course.tasks != LESSON,
    }
    plots = (
        f"<figure>{render_svg(chart, width=_PLOT_WIDTH, on_paper=False)}"
        f'<figcaption class="summary">{escape(chart.summary)}</figcaption></figure>'
        for chart in (first_charts(course) if "adapt" in course.tabs else [])
    )
    stylesheet = (_ASSETS / "studio.css").read_text(encoding="utf-8")
    page = Template((static / "index.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=escape(course.title),
        introduction=escape(course.introduction),
        tabs="".join(f"<span>{TABS[tab]}</span>" for tab in course.tabs),
        plots="".join(plots),
        icon=f"data:image/svg+xml,{quote((_ASSETS / 'icon.svg').read_bytes())}",
        style=stylesheet + (static / "first-paint.css").read_text(encoding="utf-8"),
        built=json.dumps(built).replace("<", "\\u003c"),
        boot=(static / "boot.js").read_text(encoding="utf-8"),
    ).encode()
