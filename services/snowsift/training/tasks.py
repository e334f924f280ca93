"""The training service's task functions, by the names that stored tasks know them by."""

from functools import partial

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.running import Functions
from snowsift.training import versions
from snowsift.training.trainer import Trainer


def functions(runtime: Runtime) -> Functions:
    trainer = Trainer(runtime)
    return {
        "training.prepare": trainer.prepare,
        "training.trial": trainer.trial,
        "training.publish": trainer.publish,
        "training.tidy": trainer.tidy,
        "training.announce": partial(versions.announce, runtime),
        "training.end_promotion": versions.end_promotion,
    }
