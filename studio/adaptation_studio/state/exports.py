"""Handing a result to the browser, as a download or as text to copy."""

import base64
import re

from adaptation_core.charts.chart import Chart
from adaptation_core.charts.svg import render_svg
from adaptation_core.classroom.assignments import Assignment
from adaptation_core.evidence.bundles.archive import as_text
from adaptation_core.evidence.bundles.export import export_bundle, record_export
from adaptation_core.evidence.bundles.report import provenance
from adaptation_core.evidence.result import Outcome
from adaptation_studio.state.page import Page


def download(page: Page, name: str, content: bytes, kind: str = "download") -> None:
    """Give the user a file. For the kind "png", the browser converts the SVG given."""
    page.send(kind, name=re.sub(r"[^\w.-]+", "-", name), content=base64.b64encode(content).decode())


def export_table(page: Page, outcome: Outcome, name: str = "", as_copy: bool = False) -> None:
    """One of the outcome's tables, by default the main one, as CSV."""
    name = name or next(iter(outcome.tables))

    def deliver(_: None) -> None:
        text = outcome.tables[name].to_csv()
        if as_copy:
            page.send("copy", title="The table as CSV", texts={"Table": text})
        else:
            download(page, f"{name}-{outcome.request.config_id}.csv", text.encode())

    page.start(record_export(outcome, "table"), deliver)


def export_zip(
    page: Page, outcome: Outcome, assignment: Assignment | None = None, as_copy: bool = False
) -> None:
    """The bundle. With an assignment, it is the student's submission."""
    name = f"{outcome.request.experiment}-{outcome.request.config_id}.zip"

    def deliver(bundle: bytes) -> None:
        if as_copy:
            page.send("copy", title="Paste all of this text", texts={"Submission": as_text(bundle)})
        elif assignment:
            download(page, f"{assignment.name}-{page.lesson.student}.zip", bundle)
        else:
            download(page, name, bundle)

    page.start(export_bundle(outcome, assignment), deliver)


def export_image(page: Page, outcome: Outcome, chart: Chart, form: str) -> None:
    """A chart as "png" or "svg", with its identifiers, evidence status and clipped count."""
    caption = [chart.summary, *provenance(outcome.runs[0], outcome.table, chart)]
    image = render_svg(chart, caption).encode()
    name = f"{chart.title.lower()}-{outcome.request.config_id}.{form}"
    kind = "png" if form == "png" else "download"
    page.start(record_export(outcome, "picture"), lambda _: download(page, name, image, kind))
