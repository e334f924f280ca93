"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "concepts",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("definition", TEXT, nullable=False),
        sa.Column("definition_version", INTEGER, nullable=False),
        sa.Column("seeds", sa.JSON(), nullable=False),
        sa.Column("searched_seeds", sa.JSON(), nullable=False),
        sa.Column("recipe", TEXT, nullable=False),
        sa.Column("prior", sa.Double(), nullable=True),
        sa.Column("budget", INTEGER, nullable=False),
        sa.Column("aim", TEXT, nullable=False),
        sa.Column("double_share", sa.Double(), nullable=True),
        sa.Column("ran_out", sa.Boolean(), nullable=False),
        sa.Column("last_answer", INTEGER, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_concepts"),
        sa.UniqueConstraint("name", name="uq_concepts_name"),
    )
    op.create_index("ix_concepts_corpus", "concepts", ["corpus"], unique=False)
    op.create_table(
        "corpora",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_corpora"),
        sa.UniqueConstraint("name", name="uq_corpora_name"),
    )
    op.create_table(
        "feed_entries",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("cursor", INTEGER, nullable=False),
        sa.Column("revision_key", TEXT, nullable=False),
        sa.Column("change", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("corpus", "cursor", name="pk_feed_entries"),
    )
    op.create_table(
        "feeds",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("cursor", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("corpus", name="pk_feeds"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("request_id", TEXT, nullable=True),
        sa.Column("key", TEXT, nullable=True),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=True),
        sa.Column("clean_up", sa.JSON(), nullable=True),
        sa.Column("response", sa.LargeBinary(), nullable=True),
        sa.Column("error", sa.LargeBinary(), nullable=True),
        sa.Column("done_count", INTEGER, nullable=False),
        sa.Column("total_count", INTEGER, nullable=False),
        sa.Column("unit", TEXT, nullable=False),
        sa.Column("status_message", TEXT, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.Column("end_time", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("corpus", "kind", "request_id", name="uq_jobs_corpus_kind_request_id"),
        sa.UniqueConstraint("key", name="uq_jobs_key"),
    )
    op.create_index("ix_jobs_corpus_id", "jobs", ["corpus", "id"], unique=False)
    op.create_index("ix_jobs_corpus_state", "jobs", ["corpus", "state"], unique=False)
    op.create_index("ix_jobs_target", "jobs", ["target"], unique=False)
    op.create_table(
        "models",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("file", TEXT, nullable=False),
        sa.Column("recipe", TEXT, nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("encoder", sa.JSON(), nullable=False),
        sa.Column("trials", sa.JSON(), nullable=False),
        sa.Column("example_counts", sa.JSON(), nullable=False),
        sa.Column("deleted_count", INTEGER, nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("moved_from", INTEGER, nullable=True),
        sa.Column("tuned_on", TEXT, nullable=False),
        sa.Column("request_id", TEXT, nullable=True),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("concept", "version", name="uq_models_concept_version"),
    )
    op.create_index("ix_models_corpus", "models", ["corpus"], unique=False)
    op.create_table(
        "parked_messages",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("message_id", TEXT, nullable=False),
        sa.Column("inbox", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("cause", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_parked_messages"),
        sa.UniqueConstraint("key", name="uq_parked_messages_key"),
    )
    op.create_table(
        "published_findings",
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("revision_key", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("prediction", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("concept", "document_id", name="pk_published_findings"),
    )
    op.create_table(
        "receipts",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("sender_revision", INTEGER, nullable=False),
        sa.Column("inbox", TEXT, nullable=False),
        sa.Column("job_id", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("corpus", "document_id", "sender_revision", name="pk_receipts"),
    )
    op.create_table(
        "scores",
        sa.Column("model", TEXT, nullable=False),
        sa.Column("revision_key", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("sentence_ids", sa.LargeBinary(), nullable=False),
        sa.Column("values", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("model", "revision_key", name="pk_scores"),
    )
    op.create_index("ix_scores_corpus_document_id", "scores", ["corpus", "document_id"], unique=False)
    op.create_table(
        "seen_documents",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("corpus", "document_id", name="pk_seen_documents"),
    )
    op.create_table(
        "served_requests",
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("request_id", TEXT, nullable=False),
        sa.Column("user", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "request_id", name="pk_served_requests"),
    )
    op.create_table(
        "standing_models",
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("concept", name="pk_standing_models"),
    )
    op.create_index("ix_standing_models_corpus", "standing_models", ["corpus"], unique=False)
    op.create_table(
        "answers",
        sa.Column("concept_id", INTEGER, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("subject_kind", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("revision_key", TEXT, nullable=True),
        sa.Column("index", INTEGER, nullable=True),
        sa.Column("verdict", TEXT, nullable=True),
        sa.Column("negated", sa.Boolean(), nullable=False),
        sa.Column("settles", sa.Boolean(), nullable=False),
        sa.Column("undoes", INTEGER, nullable=True),
        sa.Column("note", TEXT, nullable=False),
        sa.Column("origin", TEXT, nullable=False),
        sa.Column("reviewer", TEXT, nullable=False),
        sa.Column("importer", TEXT, nullable=True),
        sa.Column("definition_version", INTEGER, nullable=False),
        sa.Column("request_id", TEXT, nullable=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["concept_id"], ["concepts.id"], name="fk_answers_concept_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("concept_id", "number", name="pk_answers"),
        sa.UniqueConstraint("concept_id", "request_id", name="uq_answers_concept_id_request_id"),
    )
    op.create_index("ix_answers_subject", "answers", ["subject"], unique=False)
    op.create_table(
        "audits",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("held_out_only", sa.Boolean(), nullable=False),
        sa.Column("band_sizes", sa.JSON(), nullable=False),
        sa.Column("learned_count", INTEGER, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_audits_model_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_audits"),
        sa.UniqueConstraint("model_id", "number", name="uq_audits_model_id_number"),
    )
    op.create_table(
        "batches",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("concept_id", INTEGER, nullable=False),
        sa.Column("origin", TEXT, nullable=False),
        sa.Column("unmatched_seeds", sa.JSON(), nullable=False),
        sa.Column("after_answer", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["concept_id"], ["concepts.id"], name="fk_batches_concept_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_batches"),
    )
    op.create_index("ix_batches_concept_id", "batches", ["concept_id"], unique=False)
    op.create_table(
        "change_cursors",
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("follower", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name="fk_change_cursors_corpus_id"),
        sa.PrimaryKeyConstraint("corpus_id", "follower", name="pk_change_cursors"),
    )
    op.create_table(
        "changes",
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("sentence_ids", sa.LargeBinary(), nullable=False),
        sa.Column("user", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name="fk_changes_corpus_id"),
        sa.PrimaryKeyConstraint("corpus_id", "position", name="pk_changes"),
    )
    op.create_table(
        "claims",
        sa.Column("concept_id", INTEGER, nullable=False),
        sa.Column("reviewer", TEXT, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["concept_id"], ["concepts.id"], name="fk_claims_concept_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("concept_id", "reviewer", "sentence_id", name="pk_claims"),
    )
    op.create_table(
        "definitions",
        sa.Column("concept_id", INTEGER, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["concept_id"], ["concepts.id"], name="fk_definitions_concept_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("concept_id", "version", name="pk_definitions"),
    )
    op.create_table(
        "documents",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("sender_id", TEXT, nullable=False),
        sa.Column("case_id", TEXT, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("date", TEXT, nullable=False),
        sa.Column("free_metadata", sa.JSON(), nullable=False),
        sa.Column("upload", sa.JSON(), nullable=False),
        sa.Column("error", TEXT, nullable=False),
        sa.Column("held_out", sa.Boolean(), nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("updater", TEXT, nullable=False),
        sa.Column("update_time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name="fk_documents_corpus_id"),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sa.UniqueConstraint("corpus_id", "sender_id", name="uq_documents_corpus_id_sender_id"),
    )
    op.create_index(
        "ix_documents_corpus_id_case_id_sender_id",
        "documents",
        ["corpus_id", "case_id", "sender_id"],
        unique=False,
    )
    op.create_table(
        "evaluations",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_evaluations_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
    )
    op.create_index("ix_evaluations_model_id", "evaluations", ["model_id"], unique=False)
    op.create_table(
        "promotions",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("concept", TEXT, nullable=False),
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("user", TEXT, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_promotions_model_id"),
        sa.PrimaryKeyConstraint("id", name="pk_promotions"),
    )
    op.create_index("ix_promotions_concept", "promotions", ["concept"], unique=False)
    op.create_table(
        "sentences",
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("first_revision_key", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name="fk_sentences_corpus_id"),
        sa.PrimaryKeyConstraint("corpus_id", "id", name="pk_sentences"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("job_id", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("queue", TEXT, nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("lease_end", sa.Double(), nullable=False),
        sa.Column("holder", TEXT, nullable=True),
        sa.Column("parent_id", TEXT, nullable=True),
        sa.Column("awaited_job_id", TEXT, nullable=True),
        sa.Column("result", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_tasks_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
        sa.UniqueConstraint("job_id", "key", name="uq_tasks_job_id_key"),
    )
    op.create_index("ix_tasks_awaited_job_id", "tasks", ["awaited_job_id"], unique=False)
    op.create_index("ix_tasks_parent_id", "tasks", ["parent_id"], unique=False)
    op.create_index("ix_tasks_state_queue_id", "tasks", ["state", "queue", "id"], unique=False)
    op.create_table(
        "tombstones",
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("sender_revision", INTEGER, nullable=False),
        sa.Column("arrival", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name="fk_tombstones_corpus_id"),
        sa.PrimaryKeyConstraint("corpus_id", "key", name="pk_tombstones"),
    )
    op.create_table(
        "training_examples",
        sa.Column("model_id", INTEGER, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("role", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_training_examples_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "sentence_id", name="pk_training_examples"),
    )
    op.create_table(
        "audit_samples",
        sa.Column("audit_id", INTEGER, nullable=False),
        sa.Column("place", INTEGER, nullable=False),
        sa.Column("band", INTEGER, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("revision_key", TEXT, nullable=False),
        sa.Column("index", INTEGER, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["audit_id"], ["audits.id"], name="fk_audit_samples_audit_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("audit_id", "place", name="pk_audit_samples"),
    )
    op.create_index("ix_audit_samples_sentence_id", "audit_samples", ["sentence_id"], unique=False)
    op.create_table(
        "questions",
        sa.Column("batch_id", INTEGER, nullable=False),
        sa.Column("rank", INTEGER, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("revision_key", TEXT, nullable=False),
        sa.Column("index", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["batches.id"], name="fk_questions_batch_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("batch_id", "rank", name="pk_questions"),
    )
    op.create_index("ix_questions_sentence_id", "questions", ["sentence_id"], unique=False)
    op.create_table(
        "revisions",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("document_id", INTEGER, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("original", TEXT, nullable=False),
        sa.Column("sha256", TEXT, nullable=False),
        sa.Column("keep_all", sa.Boolean(), nullable=False),
        sa.Column("media_type", TEXT, nullable=False),
        sa.Column("page_count", INTEGER, nullable=False),
        sa.Column("occurrence_count", INTEGER, nullable=False),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.Column("rotations", sa.JSON(), nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name="fk_revisions_document_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_revisions"),
        sa.UniqueConstraint("document_id", "number", name="uq_revisions_document_id_number"),
        sa.UniqueConstraint("key", name="uq_revisions_key"),
    )
    op.create_table(
        "occurrences",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("revision_id", INTEGER, nullable=False),
        sa.Column("index", INTEGER, nullable=False),
        sa.Column("corpus_id", INTEGER, nullable=False),
        sa.Column("sentence_id", TEXT, nullable=False),
        sa.Column("start", INTEGER, nullable=False),
        sa.Column("end", INTEGER, nullable=False),
        sa.Column("page", INTEGER, nullable=False),
        sa.Column("regions", sa.LargeBinary(), nullable=False),
        sa.Column("text", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="fk_occurrences_revision_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_occurrences"),
        sa.UniqueConstraint("revision_id", "index", name="uq_occurrences_revision_id_index"),
    )
    op.create_index(
        "ix_occurrences_corpus_id_sentence_id_id",
        "occurrences",
        ["corpus_id", "sentence_id", "id"],
        unique=False,
    )
    op.create_table(
        "revision_texts",
        sa.Column("revision_id", INTEGER, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("paragraphs", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["revision_id"], ["revisions.id"], name="fk_revision_texts_revision_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("revision_id", name="pk_revision_texts"),
    )
    op.create_table(
        "gwas_models",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("file", TEXT, nullable=False),
        sa.Column("recipe", TEXT, nullable=False),
        sa.Column("article_count", INTEGER, nullable=False),
        sa.Column("operation", TEXT, nullable=False),
        sa.Column("creator", TEXT, nullable=False),
        sa.Column("create_time", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_gwas_models"),
        sa.UniqueConstraint("model", "version", name="uq_gwas_models_model_version"),
    )
    op.create_index("ix_gwas_models_corpus", "gwas_models", ["corpus"], unique=False)
    op.create_table(
        "gwas_entries",
        sa.Column("corpus", TEXT, nullable=False),
        sa.Column("pmid", TEXT, nullable=False),
        sa.Column("entry", sa.LargeBinary(), nullable=False),
        sa.Column("article", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("corpus", "pmid", name="pk_gwas_entries"),
    )
    op.create_table(
        "gwas_articles",
        sa.Column("operation", TEXT, nullable=False),
        sa.Column("place", INTEGER, nullable=False),
        sa.Column("report", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("operation", "place", name="pk_gwas_articles"),
    )
    op.create_table(
        "gwas_workspaces",
        sa.Column("folder", TEXT, nullable=False),
        sa.Column("operation", TEXT, nullable=True),
        sa.Column("results", sa.JSON(), nullable=False),
        sa.Column("expire_time", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("folder", name="pk_gwas_workspaces"),
        sa.UniqueConstraint("operation", name="uq_gwas_workspaces_operation"),
    )
