"""Removes the scores and the feed of a corpus that is deleted."""

import sqlalchemy as sa

from snowsift.common.runtime import naming
from snowsift.common.runtime.jobs.running import Run
from snowsift.inference import tables


def purge(run: Run) -> None:
    corpus = run.job.corpus
    with run.ending() as end:
        # The feed's row comes first, since every writer of the others locks it.
        for table in (
            tables.Feed,
            tables.FeedEntry,
            tables.Scores,
            tables.SeenDocument,
            tables.StandingModel,
        ):
            end.session.execute(sa.delete(table).filter_by(corpus=corpus))
        for by_concept in (tables.Published, tables.FeedLabels, tables.StaleDocument):
            end.session.execute(sa.delete(by_concept).where(naming.is_within(by_concept.concept, corpus)))
        end.report()
