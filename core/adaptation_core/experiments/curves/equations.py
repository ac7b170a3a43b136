"""The lesson's equations with the current numbers in them."""

from collections.abc import Mapping

import numpy as np

from adaptation_core.base import Floats, Table, format_number, plural
from adaptation_core.datasets.tasks import Task, join_rows
from adaptation_core.experiments.experiment import Request
from adaptation_core.learning.episodes import make_episodes
from adaptation_core.learning.models.line import LINE
from adaptation_core.learning.stability import stable_inner_rate


def equations(request: Request, tables: Mapping[str, Table], task: Task) -> list[tuple[str, str]]:
    """Each equation's name and its text, for one visible task."""
    settings = request.settings
    support, query = make_episodes(LINE, settings.scale_of(request.data), join_rows([task]))
    hessian, rate = LINE.hessian(support)[0], f"{settings.inner_rate:g}"
    learned = (
        tables["starts"][key] for key in ("initialization", "scaled_slope", "scaled_intercept")
    )
    starts = [
        (f"Start {name}", f"θ₀ = ({format_number(w, 4)}, {format_number(b, 4)})")
        for name, w, b in zip(*learned, strict=True)
    ]
    return [
        ("Line", "ŷ = w·x + b, with θ = (w, b)"),
        ("Support loss", f"L(θ) = ½ · mean of (ŷ − y)² over {plural(support.rows[0], 'row')}"),
        ("Update", f"θ ← θ − {rate} · ∇L(θ)"),
        ("Hessian", f"H = XᵀX/n = {_matrix(hessian)}"),
        ("Sensitivity", f"S = I − {rate}·H = {_matrix(np.eye(2) - settings.inner_rate * hessian)}"),
        (
            "Stable while",
            f"rate < 2/λmax(H) = {format_number(stable_inner_rate(LINE, support), 4)}",
        ),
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
            f"≥ floor = {format_number(query.floor[0], 6, request.data.negligible)}",
        ),
    ]


def _matrix(matrix: Floats) -> str:
    return (
        "[" + "; ".join(", ".join(format_number(cell, 4) for cell in row) for row in matrix) + "]"
    )
