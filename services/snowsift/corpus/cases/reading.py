"""This module builds cases from their documents, their details and their aliases."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, catalog, problems
from snowsift.corpus.orm import CaseAlias, CaseDetails, Corpus, Document
from snowsift.errors import NotFound
from snowsift.presentation.case_changes import DATE
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage.database import batched
from snowsift.v1 import corpus_pb2 as pb

_SUMMARY = sa.select(
    Document.case_id,
    sa.func.count(),
    sa.func.count().filter(catalog.IN_FORCE),
    sa.func.min(Document.date).filter(catalog.IN_FORCE, Document.date != ""),
    sa.func.sum(Document.id),
    sa.func.max(Document.edit_id),
).group_by(Document.case_id)


def get(session: Session, corpus: Corpus, case_id: str, etag: str = "") -> pb.Case:
    """Returns the case that an id or an alias stands for, if it still has the etag that a writer read."""
    resolved = aliases.resolve(session, corpus.id, case_id)
    found = messages(session, corpus, [resolved])
    if not found and problems.names_case(session, corpus, resolved):
        found = [_message(corpus, resolved, (0, 0, ""), [], {})]
    if not found:
        raise NotFound(f"The corpus {names.last(corpus.name)} has no case {case_id}.")
    etags.check(etag, found[0].etag, f"The case {case_id} has been changed meanwhile.")
    return found[0]


def page(
    session: Session, corpus: Corpus, after: str, size: int, only: Sequence[str] = ()
) -> tuple[list[pb.Case], bool]:
    """Returns as many of the cases after an id as fit one response, and whether others follow.

    A case that has nothing but aliases is left out, since a feed merges patients that the corpus never sees.
    """
    has_details = sa.exists().where(
        CaseDetails.corpus_id == corpus.id, CaseDetails.case_id == CaseAlias.alias
    )
    is_alias = sa.exists().where(CaseAlias.corpus_id == corpus.id, CaseAlias.alias == CaseDetails.case_id)
    ids: set[str] = set()
    for table in (Document, CaseDetails, CaseAlias):
        query = sa.select(table.case_id).where(table.corpus_id == corpus.id, table.case_id > after)
        query = query.where(~is_alias) if table is CaseDetails else query
        query = query.where(has_details) if table is CaseAlias and not only else query
        query = query.where(table.case_id.in_(only)) if only else query
        ids.update(session.scalars(query.distinct().order_by(table.case_id).limit(size + 1)))
    cases = messages(session, corpus, sorted(ids)[:size])
    count = requests.fitting(cases, size)
    return cases[:count], bool(cases) and (len(ids) > size or count < len(cases))


def messages(session: Session, corpus: Corpus, ids: Sequence[str]) -> list[pb.Case]:
    """Returns those of the cases that exist. No id may be an alias."""
    query = _SUMMARY.where(Document.corpus_id == corpus.id, Document.case_id.in_(ids))
    summaries = {row[0]: tuple(row[1:]) for row in session.execute(query)}
    merged, entries = aliases.of_cases(session, corpus.id, ids), dict[str, dict[str, Any]]()
    for some in batched([*ids, *(each.alias for tree in merged.values() for each in tree)]):
        own = sa.select(CaseDetails.case_id, CaseDetails.entries).filter_by(corpus_id=corpus.id)
        entries |= {row[0]: row[1] for row in session.execute(own.where(CaseDetails.case_id.in_(some)))}
    return [
        _message(corpus, id_, summaries.get(id_, (0, 0, "")), merged.get(id_, []), entries)
        for id_ in ids
        if id_ in summaries or id_ in merged or id_ in entries
    ]


def _message(
    corpus: Corpus,
    case_id: str,
    summary: tuple[Any, ...],
    tree: Sequence[CaseAlias],
    entries: Mapping[str, dict[str, Any]],
) -> pb.Case:
    total, in_force, first_date, *_ = summary
    values = _values(case_id, tree, entries)
    case = pb.Case(
        name=names.case(corpus.name, case_id),
        case_id=case_id,
        date=values.get(DATE, first_date),
        has_own_date=DATE in values,
        fields={key: value for key, value in values.items() if key != DATE},
        document_count=in_force,
        withdrawn_count=total - in_force,
        etag=etags.of(corpus.name, case_id, summary, sorted(values.items()), [each.alias for each in tree]),
    )
    for each in tree:
        own = entries.get(each.alias, {})
        case.aliases.add(
            case_id=each.alias,
            merged_into=each.merged_into,
            creator=each.creator,
            create_time=requests.timestamp(each.create_time),
            conflicts={key: value for key, (value, _) in own.items() if value not in ("", values.get(key))},
        )
    return case


def _values(case_id: str, tree: Sequence[CaseAlias], entries: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    """Returns the values that hold for a case.

    What an alias had before its merge only fills gaps. Of what is set later under either id, the last holds.
    """
    held = {id_: dict(entries.get(id_, {})) for id_ in (case_id, *(each.alias for each in tree))}
    for merge in tree:
        kept = held[merge.merged_into]
        for key, (value, position) in held[merge.alias].items():
            rival, rival_position = kept.get(key, ("", 0))
            is_gap = not rival and rival_position < merge.position
            if is_gap or position > max(merge.position, rival_position):
                kept[key] = value, position
    return {key: value for key, (value, _) in held[case_id].items() if value}
