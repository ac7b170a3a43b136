"""The meta-learners, by the names that the setting `initializations` takes."""

from adaptation_core.learning.metalearners.baselines import POOLED, UNCALIBRATED, YOURS, ZERO
from adaptation_core.learning.metalearners.maml import FOMAML, MAML, META_SGD
from adaptation_core.learning.metalearners.metalearner import MetaLearner
from adaptation_core.learning.metalearners.reptile import REPTILE

META_LEARNERS: dict[str, MetaLearner] = {
    one.name: one for one in (ZERO, MAML, FOMAML, REPTILE, META_SGD, POOLED, UNCALIBRATED)
}
STARTS: dict[str, MetaLearner] = META_LEARNERS | {YOURS.name: YOURS}
"""Every start: those, and the one that a student places on the lesson's tasks."""
