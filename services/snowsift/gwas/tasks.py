"""This module lists the gwas service's task functions, by the names that stored tasks hold."""

from functools import partial

from snowsift.corpus_access.context import Runtime
from snowsift.gwas import jobs, lifecycle
from snowsift.runtime.jobs.running import Functions


def functions(runtime: Runtime) -> Functions:
    return {
        "gwas.read": partial(jobs.read, runtime),
        "gwas.train": partial(jobs.train, runtime),
        "gwas.label": partial(jobs.label, runtime),
        "gwas.fold": partial(jobs.fold, runtime),
        "gwas.score": partial(jobs.score, runtime),
        "gwas.tidy": partial(jobs.tidy, runtime),
        "gwas.purge": lifecycle.purge,
    }
