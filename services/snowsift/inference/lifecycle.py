"""Removes the scores and the feed of a corpus that is deleted."""

import sqlalchemy as sa

from snowsift.inference import orm
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage import naming


def purge(run: Run) -> None:
    corpus = run.job.corpus
    with run.commit() as commit:
        # The feed's row comes first, since every writer of the others locks it.
        for table in (
            orm.Feed,
            orm.FeedEntry,
            orm.Scores,
            orm.SeenDocument,
            orm.PromotedModel,
        ):
            commit.session.execute(sa.delete(table).filter_by(corpus=corpus))
        for by_concept in (orm.Published, orm.FeedLabels, orm.StaleDocument):
            commit.session.execute(sa.delete(by_concept).where(naming.is_within(by_concept.concept, corpus)))
        commit.report()
