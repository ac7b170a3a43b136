"""The model's equations as lines of plain text, with the current numbers in them."""

from adaptation_core.base import plural
from adaptation_core.experiments.drift.settings import DriftSettings


def equations(settings: DriftSettings, duration: int, drift: float) -> list[str]:
    """The model, its closed form where it has one, and the window formula, at one cell."""
    dim, batch, rate, noise = settings.dim, settings.batch, settings.rate, settings.noise
    lines = [
        f"y = xᵀθ*ₖ + ξ,  x ~ N(0, I) in {plural(dim, 'dimension')},  ξ ~ N(0, {noise:g}²)",
        f"θ*₁ ~ N(0, {settings.teacher_norm:g}²/{dim} · I),  "
        f"θ*ₖ − θ*ₖ₋₁ ~ N(0, {drift:g}/{dim} · I)",
        f"θ ← θ − {rate:g} · mean over {plural(batch, 'row')} of x(xᵀθ − y)",
        f"ALE = mean of ½‖θ − θ*ₖ‖² over {plural(settings.tasks, 'task')} × "
        + plural(duration, "update"),
        "transfer efficiency = baseline's ALE − agent's ALE",
        f"stable while η < 2/(1 + (d + 1)/B) = {settings.model.stable_rate:.6g}",
    ]
    if settings.rows:
        lines.append(
            f"batches resample {plural(settings.rows, 'stored row')} a task: no closed form"
        )
    else:
        lines += [
            "m = mean of the teachers kept,  S = their mean squared distance from m",
            "e = θ − m,  g = m − θ*ₖ,  expected error = ½(E‖e‖² + 2E[e·g] + E‖g‖²)",
            f"each update:  E[e] ← {1 - rate:.6g} · E[e],  E‖e‖² ← a · E‖e‖² + c",
            f"a = (1 − η)² + η²(d + 1)/B = {1 - settings.model.shrinkage:.6g}",
            f"c = η²((d + 2)S + d·noise²)/B = {rate**2 * (dim + 2) / batch:.4g} · S"
            f" + {rate**2 * dim * noise**2 / batch:.4g}",
        ]
    formula = settings.formula(duration)
    return [
        *lines,
        f"R_B = σ²/6 + ησ²/(24B) = {formula.instability * drift:.4g}",
        f"R_T = γmax·cμ²·σ²/(τN) = {formula.transient * drift:.4g}",
        f"W* = √(R_T/R_B) = {formula.optimum:.3g}, used as {formula.window:,}",
    ]
