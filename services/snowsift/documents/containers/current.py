"""This module picks the documents that a corpus would hold, for the commands that store nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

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
    histories = list(_histories(sources))
    takers = defaultdict(list)
    for history in histories:
        own = [version for version, _ in history]
        for version in own:
            for parent in version.replaces:
                takers[parent].append(version)
        if (last := versions.latest(own)).withdraws:
            takers[last.id].append(last)
    kept = set()
    for history in histories:
        own = [version for version, _ in history]
        last, read = versions.latest(own), versions.with_text(own)
        others = (other for name in (*last.names, last.addendum_to) for other in takers[name])
        if last.withdraws or any(other.takes_away(read or last) for other in others):
            tell(f"{history[0][1].where}: The sender has withdrawn or replaced {last.id}, so it is left out.")
        else:
            kept |= {id(source) for version, source in history if version is read}
            if sum(version.has_text for version in own) > 1:
                tell(f"{last.id} has several versions, of which only the last is read.")
    if remark := skipped(sources):
        tell(remark)
    return [
        source
        for source in sources
        if not (source.is_skipped or source.is_repeat)
        and (source.fault or not source.version or id(source) in kept)
    ]


def skipped(sources: Sequence[Source]) -> str:
    """Returns the remark on the messages that hold no document, if there are any."""
    found = [source.file_id + source.place for source in sources if source.is_skipped]
    if not found:
        return ""
    return f"Skipped {count(len(found), 'message')} with no note, report or attachment, such as {found[0]}."


def _histories(sources: Sequence[Source]) -> Iterator[_History]:
    """Yields each document's versions. Two that only share an id are two documents."""
    by_id = defaultdict(list)
    for source in sources:
        if source.version and not source.fault:
            by_id[source.version.id].append((source.version, source))
    for sent in by_id.values():
        histories: list[_History] = []
        for version, source in sent:
            with suppress(InvalidArgument):
                version = source.examined_version() or version if len(sent) > 1 else version
            history = next((each for each in histories if _admits(each, version)), None)
            if history is None:
                histories.append([(version, source)])
            elif all(known.key != version.key for known, _ in history):
                history.append((version, source))
        yield from histories


def _admits(history: _History, version: Version) -> bool:
    return all(known.has_same_origin(version) and not known.contradicts(version) for known, _ in history)
