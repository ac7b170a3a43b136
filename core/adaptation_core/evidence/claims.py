"""The one sentence under a result, made from all of its runs and from the ledger."""

import re
from collections.abc import Sequence

from adaptation_core.base import plural
from adaptation_core.evidence.ledger.ledger import Ledger
from adaptation_core.experiments.experiment import Run

_NUMBER = re.compile(r"(?<![\w.])(\d+(?:,\d{3})*(?:\.\d+)?(?:e[+-]?\d+)?)(?!\w)")
_MOST_RANGES = 2
_MOST_LISTED = 4


def claim_of(runs: Sequence[Run], ledger: Ledger) -> str:
    """What the runs support. It is true of each of them, or gives their range."""
    experiment = runs[0].request.experiment
    if experiment.is_predeclared:
        return runs[0].claim
    if len(runs) == 1:
        opening, claim = "", runs[0].claim
    elif experiment.joint_claim:
        opening, claim = f"Over {len(runs):,} configurations", experiment.joint_claim(runs)
    else:
        opening, claim = _together(runs)
    if count := configurations_tried(runs, ledger):
        at_least = "" if ledger.can_vouch and ledger.remembers else "at least "
        opening = f"After {at_least}{plural(count, 'configuration')} tried on opened data"
    return f"{opening}, {_continued(claim)}" if opening else claim


def configurations_tried(runs: Sequence[Run], ledger: Ledger) -> int:
    """How many configurations the ledger has for the held-out tasks that the runs show."""
    tasks = (task for run in runs for task in run.request.data)
    return ledger.configurations(t.fingerprint for t in tasks if t.evidence == "development")


def _together(runs: Sequence[Run]) -> tuple[str, str]:
    """The opening words and the rest of a claim about runs that each have their own."""
    count, claims = (
        plural(len(runs), "configuration"),
        list(dict.fromkeys(run.claim for run in runs)),
    )
    if len(claims) == 1:
        return f"In each of {count}", claims[0]
    if ranged := _with_ranges(claims):
        return f"Over {count}", ranged
    if len(runs) > _MOST_LISTED:
        rest = "the results differ, so that only each one's own rows say what it supports."
        return f"Over {count}", rest
    varied = {
        key for run in runs for key in run.request.settings.differences(runs[0].request.settings)
    }
    parts = []
    for run in runs:
        values = run.request.settings.as_texts()
        which = " and ".join(f"{key}={text}" for key, text in values.items() if key in varied)
        parts.append(f"with {which}, {_continued(run.claim).removesuffix('.')}")
    return f"Of {count}", "; and ".join(parts) + "."


def _with_ranges(claims: Sequence[str]) -> str:
    """One sentence for several that differ in a number or two; empty if they differ in more."""
    pieces = [_NUMBER.split(claim) for claim in claims]
    if any(own[::2] != pieces[0][::2] for own in pieces):
        return ""
    merged = [
        sorted(set(same), key=_value) if place % 2 else [same[0]]
        for place, same in enumerate(zip(*pieces, strict=True))
    ]
    ranged = [place for place, texts in enumerate(merged) if len(texts) > 1]
    is_in_range = any([" to "] in (merged[place - 1], merged[place + 1]) for place in ranged)
    if len(ranged) > _MOST_RANGES or is_in_range:
        return ""
    return "".join(f"{one[0]} to {one[-1]}" if len(one) > 1 else one[0] for one in merged)


def _value(number: str) -> float:
    return float(number.replace(",", ""))


def _continued(claim: str) -> str:
    """The sentence as a later part of another."""
    is_word = claim[1:2].islower() or claim[1:2] == " "
    return (claim[0].lower() if is_word else claim[0]) + claim[1:]
