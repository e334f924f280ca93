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
        ours = naming.is_within(tables.Published.concept, corpus)
        end.session.execute(sa.delete(tables.Published).where(ours))
        end.report()
