"""Each answer on a sentence names its place, and says whether it holds for that place alone.

Notes and answers for one place that were given on a document which is already deleted are removed.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

from snowsift.text import places

revision = "0007"
down_revision = "0006"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_ANSWERED = sa.text(
    'SELECT DISTINCT answers.concept_id, answers.subject, answers.revision_key, answers."index" AS at, '
    "corpora.id AS corpus_id, sentences.text, revisions.id AS revision_id, documents.sender_id "
    "FROM answers JOIN concepts ON concepts.id = answers.concept_id "
    "JOIN corpora ON corpora.name = concepts.corpus "
    "JOIN sentences ON sentences.corpus_id = corpora.id AND sentences.id = answers.subject "
    "LEFT JOIN revisions ON revisions.key = answers.revision_key "
    "LEFT JOIN documents ON documents.id = revisions.document_id "
    "WHERE answers.subject_kind = 'sentence'"
)
_COPIES = sa.text(
    'SELECT own."index", earlier.sentence_id, later.sentence_id FROM occurrences own '
    "LEFT JOIN occurrences earlier ON earlier.revision_id = own.revision_id "
    'AND earlier."index" = own."index" - 1 '
    'LEFT JOIN occurrences later ON later.revision_id = own.revision_id AND later."index" = own."index" + 1 '
    'WHERE own.revision_id = :revision_id AND own.sentence_id = :subject ORDER BY own."index"'
)
_TWO_PLACES = sa.text(
    "SELECT occurrences.id FROM occurrences JOIN revisions ON revisions.id = occurrences.revision_id "
    'WHERE revisions."current" AND corpus_id = :corpus_id AND sentence_id = :subject LIMIT 2'
)
_THERE = 'concept_id = :concept_id AND subject = :subject AND revision_key = :revision_key AND "index" = :at'


def upgrade() -> None:
    for name in ("kind", "document_id", "anchor"):
        op.add_column("answers", sa.Column(name, TEXT, nullable=True))
    op.add_column("answers", sa.Column("repeat", sa.BigInteger().with_variant(sa.Integer(), "sqlite")))
    op.add_column("answers", sa.Column("place_only", sa.Boolean(), nullable=False, server_default=sa.false()))
    connection = op.get_bind()
    for row in connection.execute(_ANSWERED).mappings().all():
        _place(connection, dict(row))
    connection.execute(sa.text("UPDATE concepts SET version = version + 1"))


def _place(connection: sa.Connection, row: dict[str, Any]) -> None:
    def change(statement: str, condition: str = "TRUE", **values: object) -> None:
        connection.execute(sa.text(f"{statement} WHERE {_THERE} AND {condition}"), row | values)

    kind = places.kind_of(row["text"])
    only = "origin = 'finding'" if kind == "statement" else "TRUE"
    change(f"UPDATE answers SET kind = :kind, place_only = ({only})", kind=kind)
    copies = connection.execute(_COPIES, row).all() if row["revision_id"] else []
    indices = [index for index, _, _ in copies]
    if row["at"] not in indices:
        # A mark takes with it the answer that it corrected or disputed.
        marks = "SELECT 1 FROM answers mark WHERE place_only AND verdict IS NOT NULL"
        undone = "SELECT 1 FROM answers undo WHERE concept_id = :concept_id AND undoes = mark.number"
        is_marked = connection.scalar(sa.text(f"{marks} AND {_THERE} AND NOT EXISTS ({undone})"), row)
        change("DELETE FROM answers", "TRUE" if is_marked else "place_only")
        change("UPDATE answers SET note = '', revision_key = NULL, \"index\" = NULL")
        return
    repeat = indices.index(row["at"])
    anchor = places.anchors(kind, [(before or "", after or "") for _, before, after in copies])[repeat]
    # An imported answer was stored at its sentence's first place, which nobody need have seen.
    is_repeated = len(connection.execute(_TWO_PLACES, row).all()) > 1
    change(
        "UPDATE answers SET document_id = :sender_id, anchor = :anchor, repeat = :repeat",
        "(place_only OR importer IS NULL)" if is_repeated else "TRUE",
        anchor=anchor,
        repeat=repeat,
    )
