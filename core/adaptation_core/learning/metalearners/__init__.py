"""The initializations. Each is a module with one `LEARNER`; to add one, list it here."""

from adaptation_core.learning.metalearners import baselines as uncalibrated
from adaptation_core.learning.metalearners import fomaml, maml, meta_sgd, pooled, reptile, zero

LEARNERS = {
    module.LEARNER.name: module.LEARNER
    for module in (zero, maml, fomaml, reptile, meta_sgd, pooled, uncalibrated)
}
