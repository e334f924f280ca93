"""Models can be deleted, and models, audits and evaluations record what they were made from.

For stored rows that is worked out from the times in the change log and of the definitions. Where it cannot
be, a figure's definition version stays zero, which makes it out of date.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from snowsift.v1.assessment_pb2 import Evaluation

revision = "0008"
down_revision = "0007"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "models": {"definition": TEXT, "definition_version": INTEGER},
    "promotions": {"version": INTEGER},
    "audits": {"document_count": INTEGER, "position": INTEGER, "definition_version": INTEGER},
    "evaluations": {"position": INTEGER, "definition_version": INTEGER},
}
CHANGES = "changes JOIN corpora ON corpora.id = changes.corpus_id WHERE changes.kind <> 'KIND_PROMOTED'"


def upgrade() -> None:
    for table, columns in COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(
                table, sa.Column(name, kind, nullable=False, server_default="" if kind is TEXT else "0")
            )
    op.create_table(
        "deleted_models",
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("concept", "version", name="pk_deleted_models"),
    )
    op.create_table(
        "last_corpus_changes",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("corpus", name="pk_last_corpus_changes"),
    )
    op.execute(
        "INSERT INTO last_corpus_changes (corpus, position) "
        f"SELECT corpora.name, max(changes.position) FROM {CHANGES} GROUP BY corpora.name"
    )
    op.execute("UPDATE promotions SET version = (SELECT version FROM models WHERE id = promotions.model_id)")
    with op.batch_alter_table("promotions") as promotions:
        promotions.drop_constraint("fk_promotions_model_id", type_="foreignkey")
        promotions.drop_column("model_id")
    _add_definitions()
    _add_bases()


def _add_definitions() -> None:
    """A version with a moved threshold has the definition of the version that it was made from."""
    found: dict[tuple[str, int], tuple[int, str]] = {}
    models = "SELECT id, corpus, concept, version, moved_from, create_time FROM models WHERE NOT imported"
    for id_, corpus, concept, version, moved_from, time in _rows(f"{models} ORDER BY version"):
        found[concept, version] = found.get((concept, moved_from)) or _definition(
            concept, _start(corpus, "train", concept, time) or time
        )
        number, text = found[concept, version]
        _update("models", id_, definition=text, definition_version=number)


def _add_bases() -> None:
    for table, kind, column in (("audits", "audit", "create_time"), ("evaluations", "evaluate", "result")):
        for id_, value, corpus, concept, version in _rows(
            f"SELECT own.id, own.{column}, corpus, concept, version "
            f"FROM {table} own JOIN models ON models.id = own.model_id"
        ):
            time = (
                value if kind == "audit" else Evaluation.FromString(value).create_time.ToMicroseconds() / 1e6
            )
            if start := _start(corpus, kind, f"{concept}/models/{version}", time):
                last = "SELECT max(changes.position) FROM {} AND corpora.name = :corpus AND time <= :time"
                ((position,),) = _rows(last.format(CHANGES), corpus=corpus, time=start)
                _update(table, id_, position=position or 0, definition_version=_definition(concept, start)[0])


def _start(corpus: str, kind: str, target: str, time: float) -> float | None:
    """Returns when the job began that was under way at this time."""
    ((start,),) = _rows(
        "SELECT min(create_time) FROM jobs WHERE corpus = :corpus AND kind = :kind AND target = :target "
        "AND create_time <= :time AND (end_time IS NULL OR end_time >= :time)",
        corpus=corpus,
        kind=kind,
        target=target,
        time=time,
    )
    return start and float(start)


def _definition(concept: str, time: float) -> tuple[int, str]:
    found = _rows(
        "SELECT definitions.version, text FROM definitions JOIN concepts ON concepts.id = concept_id "
        "WHERE name = :concept AND time <= :time ORDER BY definitions.version DESC LIMIT 1",
        concept=concept,
        time=time,
    )
    return (found[0][0], found[0][1]) if found else (0, "")


def _rows(query: str, **values: object) -> list[sa.Row]:  # type: ignore[type-arg]
    return list(op.get_bind().execute(sa.text(query), values))


def _update(table: str, id_: int, **values: object) -> None:
    assignments = ", ".join(f"{name} = :{name}" for name in values)
    op.get_bind().execute(sa.text(f"UPDATE {table} SET {assignments} WHERE id = :id"), {"id": id_, **values})
