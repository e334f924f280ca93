"""Makes, finds, changes and describes concepts."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from snowsift.learning import recipes
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.snowball.answer_log import (
    DISPUTED,
    HIDDEN,
    NO,
    UNSURE,
    YES,
    AnswerLog,
)
from snowsift.snowball.orm import Batch, Claim, Concept, Definition, Question
from snowsift.text import words
from snowsift.text.identity import normalize
from snowsift.v1 import snowball_pb2 as pb

DEFAULT_BUDGET = 300
MAX_SEEDS = 50
EDITABLE = ("definition", "seeds", "recipe", "prior", "budget", "aim", "double_share")
_CONCEPT = sa.select(Concept).filter_by(name=sa.bindparam("name"))
_LOCKED_CONCEPT = _CONCEPT.with_for_update(key_share=True)


def get(session: Session, name: str, *, lock: bool = False) -> Concept:
    concept = session.scalar(_LOCKED_CONCEPT if lock else _CONCEPT, {"name": names.concept(name)})
    if concept is None:
        raise NotFound(f"The corpus {names.last(names.corpus_of(name))} has no concept {names.last(name)}.")
    return concept


def read(runtime: Runtime, name: str) -> Concept:
    with runtime.database.read() as session:
        return get(session, name)


def create(session: Session, name: str, given: pb.Concept, request_id: str) -> Concept:
    user, now = calls.current().user, time.time()
    values = {field: _checked(given, field) for field in EDITABLE}
    repeat = requests.is_repeat(session, name, request_id)
    counters = {"definition_version": 1, "searched_seeds": [], "last_answer": 0, "version": 1}
    identity = {"name": name, "corpus": names.corpus_of(name), "creator": user, "create_time": now}
    insert_missing(session, Concept, [values | counters | identity | {"ran_out": False}])
    concept = get(session, name)
    if concept.create_time == now:
        naming.register(session, name)
        _keep_definition(session, concept)
    elif not repeat:
        raise AlreadyExists(f"The concept {names.last(name)} already exists in this corpus.")
    return concept


def questions_lock(runtime: Runtime, name: str) -> AbstractContextManager[None]:
    """Returns the lock under which questions are picked, and the settings that pick them change."""
    return runtime.database.exclusive(f"questions of {names.concept(name)}")


def no_sentences() -> FailedPrecondition:
    return FailedPrecondition("The corpus holds no sentences. Import documents first.", reason="NO_SENTENCES")


def update(session: Session, given: pb.Concept, paths: Sequence[str], request_id: str) -> Concept:
    if unknown := set(paths) - set(EDITABLE):
        message = f"{', '.join(sorted(unknown))} cannot be changed. These can: {', '.join(EDITABLE)}."
        raise InvalidArgument(message, field="update_mask")
    paths = paths or [field.name for field, _ in given.ListFields() if field.name in EDITABLE]
    concept = get(session, given.name, lock=True)
    if requests.is_repeat(session, concept.name, request_id):
        return concept
    etags.check(given.etag, etag(concept), "Someone has changed this concept's settings since you read them.")
    definition, picking = concept.definition, _picking(concept)
    for field in paths:
        setattr(concept, field, _checked(given, field))
    concept.version += 1
    concept.ran_out = False
    if _picking(concept) != picking:
        _drop_open_questions(session, concept)
    if concept.definition != definition:
        concept.definition_version += 1
        _keep_definition(session, concept)
    return concept


def etag(concept: Concept) -> str:
    """Returns the etag of the concept's settings. Answers do not change it."""
    return etags.of(concept.name, *(getattr(concept, field) for field in EDITABLE))


def message(concept: Concept, log: AnswerLog) -> pb.Concept:
    counts, terms = Counter(log.labels.values()), Counter(log.term_labels.values())
    return requests.message_of(
        pb.Concept,
        concept,
        uid=names.permanent_id(concept.name),
        permanent_name=names.permanent_name(concept.name),
        etag=etag(concept),
        aim=pb.Aim.Value(f"AIM_{concept.aim.upper()}"),
        tally=pb.Tally(
            yes=counts[YES],
            no=counts[NO],
            unsure=counts[UNSURE],
            disputed=counts[DISPUTED],
            spent=len(log.budgeted_subjects),
            accepted_terms=terms[YES],
            rejected_terms=terms[NO],
            hidden=counts[HIDDEN],
            outdated=len(log.outdated(concept.definition_version)),
        ),
    )


def _picking(concept: Concept) -> tuple[object, ...]:
    """Returns the settings that decide which questions are picked."""
    return set(concept.seeds), concept.recipe, concept.aim


def _drop_open_questions(session: Session, concept: Concept) -> None:
    answered = AnswerLog.read(session, concept).sentences
    asked = sa.select(Question.sentence_id, Batch.origin).join(Batch).where(Batch.concept_id == concept.id)
    dropped = {id_: origin for id_, origin in session.execute(asked) if id_ not in answered}
    ours = Question.batch_id.in_(sa.select(Batch.id).filter_by(concept_id=concept.id))
    for some in batched(list(dropped)):
        session.execute(sa.delete(Question).where(ours, Question.sentence_id.in_(some)))
        session.execute(sa.delete(Claim).filter_by(concept_id=concept.id).where(Claim.sentence_id.in_(some)))
    # The seeds that stay are searched again if some of their hits were still to be answered.
    searched = [] if "seed" in dropped.values() else concept.searched_seeds
    concept.searched_seeds = [seed for seed in searched if seed in concept.seeds]


def _keep_definition(session: Session, concept: Concept) -> None:
    session.add(
        Definition(
            concept_id=concept.id,
            version=concept.definition_version,
            text=concept.definition,
            author=calls.current().user,
            time=time.time(),
        )
    )


def _checked(given: pb.Concept, field: str) -> object:
    """Returns the value to store for one of the editable fields."""
    path = f"concept.{field}"
    match field:
        case "definition" if not given.definition.strip():
            raise InvalidArgument("A concept needs a definition, for its reviewers to go by.", field=path)
        case "definition":
            return requests.checked_text(given.definition.strip(), path, 4000)
        case "seeds":
            return _checked_seeds(given.seeds, path)
        case "recipe":
            return recipes.get(given.recipe or "default").name
        case "prior" if given.HasField("prior") and not 0 < given.prior < 1:
            raise InvalidArgument("The prior is a share between 0 and 1, such as 0.005 for 0.5%.", field=path)
        case "prior":
            return given.prior if given.HasField("prior") else None
        case "aim" if given.aim not in pb.Aim.values():
            raise InvalidArgument("The aim must be sentences, documents or cases.", field=path)
        case "aim":
            return pb.Aim.Name(given.aim or pb.AIM_SENTENCES).removeprefix("AIM_").lower()
        case "double_share" if not 0 <= given.double_share <= 1:
            raise InvalidArgument("The double share is from 0 to 1, such as 0.1 for a tenth.", field=path)
        case "double_share":
            return given.double_share if given.HasField("double_share") else None
        case "budget" if given.budget < 0:
            raise InvalidArgument("The budget cannot be negative.", field=path)
    return given.budget or DEFAULT_BUDGET


def _checked_seeds(given: Sequence[str], path: str) -> list[str]:
    seeds = list(dict.fromkeys(normalize(requests.checked_text(seed, path, 500)) for seed in given))
    if len(seeds) > MAX_SEEDS:
        raise InvalidArgument(f"A concept takes up to {MAX_SEEDS} seed phrases.", field=path)
    for seed in seeds:
        if not words.terms(seed):
            raise InvalidArgument(f"The seed {seed!r} holds no word or number.", field=path)
    return seeds
