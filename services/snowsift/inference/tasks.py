"""This module lists the inference service's task functions, by the names that stored tasks hold."""

import sqlalchemy as sa

from snowsift.inference import orm
from snowsift.inference.cases.orm import CaseColumn, CaseRow, CaseTableState, StoredTable
from snowsift.inference.cases.table import TASK
from snowsift.inference.outbound.orm import Subscription
from snowsift.inference.scoring import Scoring
from snowsift.inference.verification import deletions
from snowsift.runtime.jobs.running import Functions, Run
from snowsift.runtime.storage import naming


def functions(scoring: Scoring) -> Functions:
    return {
        "inference.plan": scoring.plan,
        "inference.score": scoring.score,
        "inference.finish": scoring.finish,
        TASK: scoring.table.run,
        "inference.purge": _purge,
    }


def _purge(run: Run) -> None:
    """Removes the scores, the cells, the feed, the subscriptions and the cases of a deleted corpus."""
    corpus = run.job.corpus
    with run.commit() as commit:
        # The feed's row comes first, since every writer of the others locks it.
        for table in (
            orm.Feed,
            orm.FeedEntry,
            Subscription,
            orm.Scores,
            orm.SeenDocument,
            orm.PromotedModel,
            CaseTableState,
            CaseColumn,
            CaseRow,
            StoredTable,
        ):
            commit.session.execute(sa.delete(table).filter_by(corpus=corpus))
        for by_concept in (orm.Published, orm.FeedLabels, orm.StaleDocument):
            commit.session.execute(sa.delete(by_concept).where(naming.is_within(by_concept.concept, corpus)))
        deletions.purge(commit.session, corpus)
        commit.report()
