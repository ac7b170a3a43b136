"""Each design of a study as an experiment, which bundles and replay treat like any other."""

from dataclasses import replace
from functools import partial

from adaptation_core.datasets.loaders import FILE_TASKS, FORMULA_TASKS, Loader
from adaptation_core.experiments.experiment import Experiment
from adaptation_core.studies.charts import difference_charts
from adaptation_core.studies.comparison import compute_study
from adaptation_core.studies.designs.design import Design
from adaptation_core.studies.designs.family import FamilyDesign
from adaptation_core.studies.designs.file import FileDesign
from adaptation_core.studies.plans import SeededFamilyPlan, SeededFilePlan, StudyPlan
from adaptation_core.studies.verdict import add_verdict

DESIGNS: dict[str, Design] = {"family-study": FamilyDesign(), "file-study": FileDesign()}


def _study(name: str, settings: type[StudyPlan], loader: Loader) -> Experiment:
    design, interval = DESIGNS[name], ("mean_difference", "interval_low", "interval_high")
    return Experiment(
        name,
        "Predeclared study",
        settings,
        partial(compute_study, design),
        difference_charts,
        shown=("verdict", "updates", *interval, "wins", "losses"),
        tables=("summary", "differences", "runs", "starts", "costs", "studies"),
        loader=loader,
        review=partial(add_verdict, design),
        is_predeclared=True,
    )


FAMILY_STUDY = replace(
    _study("family-study", SeededFamilyPlan, FORMULA_TASKS), drawn_tasks=FamilyDesign().tasks
)
FILE_STUDY = _study("file-study", SeededFilePlan, FILE_TASKS)
