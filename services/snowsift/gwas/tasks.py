"""The gwas service's task functions, by the names that stored tasks know them by."""

from functools import partial

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.running import Functions
from snowsift.gwas import jobs, lifecycle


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
