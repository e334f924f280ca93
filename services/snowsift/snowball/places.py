"""Looks up the sentences that questions and answers point at."""

from collections.abc import Sequence

from snowsift.common.runtime import shards
from snowsift.common.runtime.peers import Peers
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Question


def show(peers: Peers, corpus: str, wanted: Sequence[tuple[str, Place]]) -> list[Occurrence]:
    """Each sentence at its place or, where that document is gone, at another. Else only its id."""
    found = shards.occurrences_at(peers, corpus, [place for _, place in wanted])
    lost = [id_ for (id_, _), occurrence in zip(wanted, found, strict=True) if not occurrence.text]
    others = [sentence.place for sentence in shards.locate(peers, corpus, lost).values()]
    elsewhere = {each.sentence_id: each for each in shards.occurrences_at(peers, corpus, others)}
    return [
        occurrence if occurrence.text else elsewhere.get(id_, Occurrence(sentence_id=id_))
        for (id_, _), occurrence in zip(wanted, found, strict=True)
    ]


def ask(peers: Peers, corpus: str, wanted: Sequence[tuple[str, Place]]) -> list[Question]:
    """The same, each between its neighbours."""
    found = shards.questions_at(peers, corpus, [place for _, place in wanted])
    lost = [id_ for (id_, _), question in zip(wanted, found, strict=True) if not question.occurrence.text]
    others = [sentence.place for sentence in shards.locate(peers, corpus, lost).values()]
    elsewhere = {each.occurrence.sentence_id: each for each in shards.questions_at(peers, corpus, others)}
    return [
        question
        if question.occurrence.text
        else elsewhere.get(id_, Question(occurrence=Occurrence(sentence_id=id_)))
        for (id_, _), question in zip(wanted, found, strict=True)
    ]
