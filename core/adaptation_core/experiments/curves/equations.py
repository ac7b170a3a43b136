"""The lesson's equations with the current numbers in them."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base.arrays import Floats
from adaptation_core.base.tables.table import Table
from adaptation_core.base.wording import figure, plural
from adaptation_core.datasets.tasks import Task
from adaptation_core.experiments.experiment import Request
from adaptation_core.learning.models.line import curvature, stable_rate
from adaptation_core.learning.scale import training_scale


def equations(request: Request, tables: Mapping[str, Table], task: Task) -> list[tuple[str, str]]:
    """Each equation's name and its text, for one visible task."""
    settings = request.settings
    support, query = training_scale(request.data, settings).episodes([task])
    hessian, rate = curvature(support)[0], f"{settings.inner_rate:g}"
    starts = [
        (
            f"Start {row['initialization']}",
            f"θ₀ = ({figure(row['scaled_slope'], 4)}, {figure(row['scaled_intercept'], 4)})",
        )
        for row in tables["starts"].rows()
    ]
    return [
        ("Line", "ŷ = w·x + b, with θ = (w, b)"),
        ("Support loss", f"L(θ) = ½ · mean of (ŷ − y)² over {plural(support.rows[0], 'row')}"),
        ("Update", f"θ ← θ − {rate} · ∇L(θ)"),
        ("Curvature", f"H = XᵀX/n = {_matrix(hessian)}"),
        ("Sensitivity", f"S = I − {rate}·H = {_matrix(np.eye(2) - settings.inner_rate * hessian)}"),
        ("Stable while", f"rate < 2/λmax(H) = {figure(stable_rate(support), 4)}"),
        (
            "Outer update (maml)",
            f"θ₀ ← θ₀ − {settings.outer_rate:g} · mean over training tasks of "
            f"(Sᵀ)^{settings.meta_inner_updates} ∇Lquery(adapted θ), "
            f"{plural(settings.outer_updates, 'time')}",
        ),
        *starts,
        (
            "Reported error",
            f"mean of (ŷ − y)² over {plural(query.rows[0], 'query row')} "
            f"≥ floor = {figure(query.floor[0], 6)}",
        ),
    ]


def _matrix(matrix: Floats) -> str:
    return "[" + "; ".join(", ".join(figure(cell, 4) for cell in row) for row in matrix) + "]"
