"""This module lists the training service's task functions, by the names that stored tasks hold."""

from collections.abc import Sequence
from functools import partial

from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.running import Functions, Run
from snowsift.training import deletions, from_column, promotions, removal
from snowsift.training.assessment import audits, evaluating
from snowsift.training.tables import following, importing, learning, matching
from snowsift.training.trainer import Trainer


def functions(runtime: Runtime, deep_encoder: str) -> Functions:
    trainer = Trainer(runtime, deep_encoder)
    return {
        "training.prepare": trainer.prepare,
        "training.trial": trainer.trial,
        "training.publish": trainer.publish,
        "training.tidy": trainer.tidy,
        "training.recognize_columns": partial(importing.recognize, runtime),
        "training.learn_table": partial(learning.learn, runtime),
        "training.read_column": partial(from_column.read, runtime),
        "training.end_start": from_column.end,
        "training.announce": partial(promotions.announce, runtime, "training.end_promotion"),
        "training.end_promotion": promotions.end,
        "training.erase": partial(removal.erase, runtime),
        "training.end_deletion": removal.end,
        "training.draw_audit": partial(audits.draw, runtime),
        "training.end_audit": partial(audits.end, runtime),
        "training.evaluate": partial(evaluating.evaluate, runtime),
        "training.end_evaluation": partial(evaluating.end, runtime),
        "training.delete_concept": partial(removal.delete_concept, runtime),
        "training.end_concept_deletion": Run.finish_job,
        "training.purge": removal.purge,
    }


def follow(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    with matching.lock(runtime, corpus):
        following.follow(runtime, corpus, changes)
        deletions.forget_deleted(runtime, corpus, changes)
