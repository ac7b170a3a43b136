"""Replay across hardware. Training amplifies rounding, so two machines' runs are near, not equal.

Every run is trained again. If each is near the bundle's, the tables and the claim are made from
the bundle's own counts, and must then agree with it as closely as any other experiment's.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from adaptation_core.base import Floats, Steps
from adaptation_core.base.tables.tidy import TextColumns
from adaptation_core.experiments.experiment import Request, Run
from adaptation_core.experiments.images.results.tables import COUNTED, Counts, images_run
from adaptation_core.experiments.images.running import count_errors
from adaptation_core.experiments.images.settings import ImageSettings

TOLERANCES = {"mlp": 0.02, "resnet18": 0.08}
"""How far a run's test errors may be from the bundle's, on average over its tests."""


def retrace(request: Request[ImageSettings], cells: Callable[[str], TextColumns]) -> Steps[Run]:
    """The request's run as the bundle has it, if training again bears it out; or else our own."""
    ours = yield from count_errors(request)
    theirs = _stated(cells("tests.csv"), request.config_id, ours)
    if theirs is None:
        return images_run(request, ours)
    distance = max(_distance(ours[key], theirs[key]) for key in ours)
    tolerance = TOLERANCES[request.settings.network]
    if distance > tolerance:
        return images_run(request, ours)
    remark = "Training again gave exactly the same test errors."
    if any((ours[key] != theirs[key]).any() for key in ours):
        remark = (
            f"Training again gave other test errors, within {tolerance:g} for each run, as other "
            "hardware does. So the tables were checked against the bundle's own test errors."
        )
    return replace(images_run(request, theirs), remark=remark)


def _stated(cells: TextColumns, config_id: str, ours: Counts) -> Counts | None:
    """The bundle's counts in the shapes of ours, or None if they are no such counts."""
    try:
        is_own = np.array(cells["config_id"]) == config_id
        flat = np.array([cells[name] for name in COUNTED]).astype(np.int64).T[is_own]
    except (KeyError, ValueError, OverflowError):
        return None
    own = np.concatenate([counts.reshape(-1, 3) for counts in ours.values()])
    flat = flat[: len(own)]  # A sweep may have one configuration twice.
    if flat.shape != own.shape or (flat[:, 2] != own[:, 2]).any():
        return None
    wrong, lost, tested = flat.T
    if not ((lost >= 0) & (lost <= wrong) & (wrong <= tested)).all():
        return None
    ends = np.cumsum([counts.size // 3 for counts in ours.values()])[:-1]
    parts = np.split(flat.astype(np.float64), ends)
    return {key: part.reshape(ours[key].shape) for key, part in zip(ours, parts, strict=True)}


def _distance(ours: Floats, theirs: Floats) -> float:
    return float((np.abs(ours[..., 0] - theirs[..., 0]) / ours[..., 2]).mean())
