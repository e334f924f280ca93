"""This module maps the kinds of the corpus service's stored tasks to their functions."""

from functools import partial

from snowsift.corpus.imports import bundles
from snowsift.corpus.imports.importer import Importer
from snowsift.corpus.intake.handler import IntakeHandler
from snowsift.corpus.management import deletion, lifecycle
from snowsift.corpus.vectors import rebuilding
from snowsift.corpus_access.context import Runtime
from snowsift.runtime.jobs.running import Functions


def functions(runtime: Runtime, intake: IntakeHandler) -> Functions:
    importer = Importer(runtime)
    return {
        "corpus.inspect": importer.inspect,
        "corpus.read": importer.read_range,
        "corpus.assemble": importer.assemble,
        "corpus.clean_up": importer.clean_up,
        "corpus.await_documents": bundles.wait,
        "corpus.fetch": intake.fetch,
        "corpus.conclude": intake.conclude,
        "corpus.refuse": intake.refuse,
        "corpus.fetch_all": intake.fetch_all,
        "corpus.conclude_all": intake.conclude_all,
        "corpus.part": intake.part,
        "corpus.erase": partial(deletion.erase_files, runtime),
        "corpus.stop_jobs": partial(lifecycle.stop_jobs, runtime),
        "corpus.purge": partial(lifecycle.purge, runtime),
        "corpus.end_deletion": partial(lifecycle.end_deletion, runtime),
        "corpus.plan_rebuild": partial(rebuilding.plan_rebuild, runtime),
        "corpus.rebuild": partial(rebuilding.rebuild, runtime),
        "corpus.end_rebuild": rebuilding.end_rebuild,
    }
