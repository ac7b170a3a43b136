"""Words that the drift experiments and their charts share."""

from adaptation_core.base import Table, plural
from adaptation_core.experiments.drift.settings import DriftSettings

KEPT = {
    "jtl": "everything",
    "window": "a window",
    "restart": "nothing",
    "continue": "only the line",
}
"""What each agent and each baseline keeps, which is its plain name."""

AGENT_NAMES = {"jtl": "keeping everything (JTL)", "window": "keeping a window"}
BASELINE_NAMES = {
    "restart": "keeping nothing (restarting ITL)",
    "continue": "keeping only the line (continuing ITL)",
}

_UNSTEADY = 0.5


def method(settings: DriftSettings) -> str:
    """How the numbers were obtained, in words, such as "100 tasks, simulated, 40 seeds"."""
    tasks = plural(settings.tasks, "task")
    if settings.engine == "exact":
        return f"{tasks}, exact expectation"
    rows = f", {plural(settings.rows, 'stored row')} a task" if settings.rows else ""
    balanced = " with balanced teachers" if settings.sampling.is_balanced else ""
    return f"{tasks}, simulated, {settings.seeds:,} seeds{balanced}{rows}"


def caveats(table: Table) -> tuple[str, ...]:
    """A notice where a simulated ALE, the agent's or the baseline's, is too unsteady to read."""
    names = [name for name in ("ale", "baseline_ale") if name in table.columns]
    if not any((table[f"{name}_se"] > _UNSTEADY * table[name]).any() for name in names):
        return ()
    return (
        "Some standard errors are over half their mean, so a few seeds decide those values. "
        "Use more seeds, or a lower rate if SGD is close to diverging.",
    )
