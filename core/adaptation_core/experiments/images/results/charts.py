"""The charts of one configuration: lifelong error against duration, and error through time."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Table, plural
from adaptation_core.charts.chart import Axis, Band, Chart, Line, Mark, log_axis
from adaptation_core.experiments.drift.trajectory.charts import LOOKS
from adaptation_core.experiments.experiment import Request
from adaptation_core.experiments.images.settings import ImageSettings

_MOST_DRAWN_THROUGH_TIME = 3


def charts(request: Request[ImageSettings], tables: Mapping[str, Table]) -> list[Chart]:
    """The lifelong errors, then the error through time at the longest few durations."""
    settings = request.settings
    longest = settings.durations[-_MOST_DRAWN_THROUGH_TIME:]
    return [duration_chart(settings, tables), *(time_chart(settings, tables, n) for n in longest)]


def duration_chart(settings: ImageSettings, tables: Mapping[str, Table]) -> Chart:
    """Each agent's ALE against the duration of a task."""
    marks: list[Mark] = []
    for agent, (_, style) in LOOKS.items():
        own, name = tables["agents"].where(agent=agent), agent_name(settings, agent)
        tips = [f"{name}, {row['duration']:,} updates: ALE {row['ale']:.3f}" for row in own.rows()]
        if settings.seeds > 1:
            reach = 2 * own["ale_se"]
            marks.append(Band(own["duration"], own["ale"] - reach, own["ale"] + reach, style))
        marks.append(Line(own["duration"], own["ale"], style, name, tips=tips))
    bands = " Bands are two standard errors wide on each side." if settings.seeds > 1 else ""
    return Chart(
        "Lifelong error, by task duration",
        log_axis("Task duration (updates)", settings.durations),
        Axis("Mean test error rate (ALE)", 0, 1),
        marks,
        f"Each point is an agent's test error on the current task, averaged over its whole life "
        f"and over {plural(settings.seeds, 'seed')}. Lower is better.{bands}",
        tables["agents"],
        evidence="development",
    )


def time_chart(settings: ImageSettings, tables: Mapping[str, Table], duration: int) -> Chart:
    """Each agent's test error at every test, at one duration."""
    curves = tables["curves"].where(duration=duration)
    return Chart(
        f"Error through time, at {plural(duration, 'update')} a task",
        Axis("Updates", 0, settings.task_count * duration),
        Axis("Test error rate on the current task", 0, 1),
        time_lines(settings, curves, duration),
        f"A new task begins every {plural(duration, 'update')}. Over the whole run, from least "
        f"error to most: {ranking(settings, tables['agents'].where(duration=duration))}.",
        curves,
        evidence="development",
    )


def time_lines(settings: ImageSettings, curves: Table, duration: int) -> list[Mark]:
    """A line for each agent, from a table with `agent`, `task`, `update` in it, and `error`."""
    marks: list[Mark] = []
    for agent, (_, style) in LOOKS.items():
        own = curves.where(agent=agent)
        updates = (own["task"] - 1) * duration + own["update"]
        marks.append(
            Line(updates, own["error"], style._replace(marker=""), agent_name(settings, agent))
        )
    return marks


def ranking(settings: ImageSettings, agents: Table) -> str:
    """Each agent's ALE, from the least."""
    names = [agent_name(settings, agent) for agent in agents["agent"]]
    order = np.argsort(agents["ale"], kind="stable")
    return "; ".join(f"k{names[place][1:]}, {agents['ale'][place]:.3f}" for place in order)


def agent_name(settings: ImageSettings, agent: str) -> str:
    """An agent as a legend names it."""
    return LOOKS[agent][0].format(window=settings.kept(agent)).replace("the line", "the weights")
