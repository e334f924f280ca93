"""This module picks the documents that a corpus would hold, for the commands that store nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from snowsift.documents import formats, refusals
from snowsift.documents.containers import versions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.versions import Version
from snowsift.errors import InvalidArgument
from snowsift.text.plurals import count

_History = list[tuple[Version, Source]]


def current(sources: Sequence[Source], tell: Callable[[str], None] = lambda _: None) -> list[Source]:
    """Returns the sources without earlier versions, resends, withdrawn documents and messages that hold none.

    `tell` is told what is left out.
    """
    sources = list(_with_two_people_refused(sources))
    histories = _histories(sources)
    naming, cancelled = defaultdict(list), defaultdict(list)
    for version, _ in chain(*histories):
        for name in (*version.replaces, *[version.id] * version.withdraws):
            naming[name].append(version)

    def is_cancelled(last: Version) -> bool:
        return last.withdraws or any(
            each.cancels_order_of(last) for name in last.names for each in naming[name]
        )

    for own in ([version for version, _ in history] for history in histories):
        if is_cancelled(last := versions.latest(own)):
            for name in {each.id for each in own}:
                cancelled[name].append(last)
    kept: dict[int, Source] = {}
    for history in histories:
        own = [version for version, _ in history]
        last, read = versions.latest(own), versions.to_read(own)
        parents = cancelled[last.addendum_to] if last.goes_with_parent else []
        is_gone = is_cancelled(last) or any(map(last.has_same_origin, parents))
        if is_gone or any(other.takes_place_of(read[-1]) for name in last.names for other in naming[name]):
            tell(f"{history[0][1].where}: The sender has withdrawn or replaced {last.id}, so it is left out.")
        else:
            *earlier, own_source = (history[own.index(version)][1] for version in read)
            chunks = partial(_amended, [*earlier, own_source])
            kept[id(own_source)] = replace(own_source, chunks=chunks) if earlier else own_source
            if sum(version.has_text for version in own) > len(read):
                tell(f"{last.id} has several versions, of which only the last is read.")
    if remark := skipped(sources):
        tell(remark)
    withdrawn = {(each.document_id, each.details.case_id) for each in sources if each.is_withdrawal}
    return [
        kept.get(id(source), source)
        for source in sources
        if not (source.is_skipped or source.is_repeat)
        and (source.fault or not source.version or id(source) in kept)
        and not (withdrawn and (source.document_id, source.details.case_id) in withdrawn)
    ]


def skipped(sources: Sequence[Source]) -> str:
    """Returns the remark on the messages that hold no document, if there are any."""
    places = [(each.file_id + each.place, str(each.fault)) for each in sources if each.is_skipped]
    if not places:
        return ""
    messages = count(len(places), "message")
    remark = f"Skipped {messages} with no note, report or attachment, such as {places[0][0]}."
    if merges := [place for place, cause in places if cause == refusals.MERGE_SKIPPED]:
        remark += (
            f" That leaves out {count(len(merges), 'merge')} of patients, such as {merges[0]}, which only "
            "MLLP follows. Have an admin merge those cases."
        )
    return remark


def _with_two_people_refused(sources: Sequence[Source]) -> Iterator[Source]:
    """Yields the sources, with a fault on each that could put two people into one case."""
    counts = Counter(each.version.address for each in sources if each.version)
    by_patient, by_address = defaultdict[str, list[Version]](list), defaultdict[str, list[Version]](list)
    for source in sources:
        version = source.version
        if version and version.has_bare_patient and source.details.case_id == version.patient:
            with suppress(InvalidArgument):
                version = source.examined_version() or version if counts[version.address] > 1 else version
            known = by_patient[version.patient], by_address[f"{version.patient} {version.address}"]
            if any(version.may_be_another_person(each) for some in known for each in some):
                source = replace(source, fault=InvalidArgument(versions.TWO_PEOPLE.format(version.patient)))
            else:
                for some in known:
                    some += [version] * (len(some) < versions.MOST_COMPARED)
        yield source


def _histories(sources: Sequence[Source]) -> list[_History]:
    """Returns each document's versions. Two that only share an id are two documents."""
    sent = [(source.version, source) for source in sources if source.version and not source.fault]
    counts = Counter(name for version, _ in sent for name in version.names)
    histories: list[_History] = []
    # Some senders give every document the same id, so the histories also go by patient.
    index = defaultdict[str, dict[str, list[_History]]](dict)
    for version, source in sent:
        shared = [name for name in sorted(version.names, key=version.id.__ne__) if counts[name] > 1]
        with suppress(InvalidArgument):
            version = source.examined_version() or version if shared else version
        patients = {each.rpartition("/")[2] for each in (version.patient, version.patient_address) if each}
        candidates = (
            history
            for name in shared
            for key in ((*sorted(patients), "") if patients else index[name])
            for history in index[name].get(key, ())
        )
        history = next((each for each in candidates if _admits(each, version)), [])
        histories += [] if history else [history]
        known = [each for each, _ in history]
        for name in set(shared).difference(*(each.names for each in known)):
            for patient in patients or {""}:
                index[name].setdefault(patient, []).append(history)
        version = versions.in_context(version, known)
        if all(each.key != version.key for each in known):
            history.append((version, source))
    return histories


def _admits(history: _History, version: Version) -> bool:
    return all(known.is_of_same_document(version) and not known.contradicts(version) for known, _ in history)


def _amended(sources: Sequence[Source]) -> Iterator[bytes]:
    """Yields the message that a result and its corrections make together."""
    messages: list[bytes] = []
    for source in sources:
        with source.file() as path:
            messages += (each.content for each in formats.reader(formats.HL7).split(path, source.encoding))
    yield formats.reader(formats.HL7).amended(messages)
