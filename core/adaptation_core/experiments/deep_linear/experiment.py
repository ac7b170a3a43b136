"""The deep linear sweep: ITL against JTL over width, base rate and parametrization.

It follows section B.1.2 of Lanzillotta et al., "To Retain or to Adapt?" (arXiv 2607.05609).
"""

from collections.abc import Generator
from itertools import product

from adaptation_core.base.arrays import Floats
from adaptation_core.base.steps import Progress, Steps
from adaptation_core.experiments.deep_linear.charts import charts
from adaptation_core.experiments.deep_linear.problem import draw_problem
from adaptation_core.experiments.deep_linear.settings import DeepSettings, require_feasible
from adaptation_core.experiments.deep_linear.tables import Tally, findings, summarize
from adaptation_core.experiments.deep_linear.training import train
from adaptation_core.experiments.experiment import Experiment, Findings, Request

_TICKS = 100
"""The units of progress in one piece of the sweep: one width and one seed."""


def compute(request: Request) -> Steps[Findings]:
    """Run the sweep. Each finished piece goes into the cache, and is not computed again."""
    settings: DeepSettings = request.settings
    require_feasible(settings)
    tallies = {width: Tally() for width in settings.widths}
    pieces = list(product(settings.widths, range(settings.seeds)))
    total = _TICKS * len(pieces)
    for index, (width, repeat) in enumerate(pieces):
        key = f"width-{width}-seed-{repeat}"
        label = f"Width {width:,}, seed {repeat + 1} of {settings.seeds}"
        if key not in request.cache:
            before = Progress(_TICKS * index, total, label)
            request.cache[key] = yield from _piece(request, width, repeat, before)
        tallies[width].add(request.cache[key])
        yield Progress(_TICKS * (index + 1), total, label)
    return findings(settings, tallies)


def _piece(
    request: Request, width: int, repeat: int, before: Progress
) -> Generator[Progress, None, Floats]:
    yield before
    problem = draw_problem(request.settings, width, repeat)
    training = train(request.settings, problem, request.backend)
    while True:
        try:
            share = next(training)
        except StopIteration as stop:
            return summarize(request.settings, stop.value)
        yield before._replace(done=before.done + int(_TICKS * share))


EXPERIMENT = Experiment(
    title="Deep linear networks",
    settings=DeepSettings,
    compute=compute,
    charts=charts,
    shown=("parametrization", "agent", "width", "rate", "loss", "status"),
    # A run that counts amplifies a change by at most 1e5, and rounding starts near 1e-13.
    tolerance=1e-6,
    tables=("sweep", "best", "curves"),
)
