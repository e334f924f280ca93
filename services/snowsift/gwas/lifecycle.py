"""Runs the gwas service's part in the deletion of a corpus."""

from snowsift.common.runtime.jobs.running import Run
from snowsift.gwas import purging


def purge(run: Run) -> None:
    with run.ending() as end:
        purging.purge(end.session, run.job.corpus)
        end.report()
