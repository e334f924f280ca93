"""This module lists the inference service's task functions, by the names that stored tasks hold."""

from snowsift.inference import lifecycle
from snowsift.inference.scoring import Scoring
from snowsift.runtime.jobs.running import Functions


def functions(scoring: Scoring) -> Functions:
    return {
        "inference.plan": scoring.plan,
        "inference.score": scoring.score,
        "inference.finish": scoring.finish,
        "inference.purge": lifecycle.purge,
    }
