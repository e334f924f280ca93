"""This module lists the snowball service's task functions by their stored names, and holds its follower."""

from collections.abc import Sequence
from functools import partial

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.running import Functions
from snowsift.snowball import exclusions, lifecycle, weak_examples
from snowsift.snowball.answers import answer_rows
from snowsift.snowball.review import terms


def functions(runtime: Runtime) -> Functions:
    return {"snowball.learn_vocabulary": partial(terms.learn, runtime), "snowball.purge": lifecycle.purge}


def follow(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    answer_rows.forget_deleted(runtime, corpus, changes)
    weak_examples.forget(
        runtime, corpus, [each.subject for each in changes if each.kind == Change.KIND_DELETED]
    )
    terms.forget(runtime, corpus, changes)
    if corpus_client.changed_sentences(changes, Change.KIND_DELETED):
        exclusions.forget_unused(runtime, corpus)
