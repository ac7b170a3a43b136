"""The initializations. Each is a module with one `LEARNER`; to add one, list it here."""

from adaptation_core.adaptation.learners import (
    fomaml,
    maml,
    meta_sgd,
    pooled,
    reptile,
    uncalibrated,
    zero,
)

LEARNERS = {
    module.LEARNER.name: module.LEARNER
    for module in (zero, maml, fomaml, reptile, meta_sgd, pooled, uncalibrated)
}
