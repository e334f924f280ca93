"""Importing this loads what Snowsift's processes are slow to load, and starts no thread of theirs."""

import gc
import importlib

from snowsift.segmentation import sentences

for name in (
    *("snowsift.app", "snowsift.cli.main", "snowsift.runtime.jobs.broker", "snowsift.embedding.local"),
    *("snowsift.embedding.triton", "snowsift.search.server", "snowsift.search.sqlite", "deploy.cluster"),
    *("alembic.command", "onnxruntime", "opensearchpy", "psycopg", "sklearn.linear_model", "sklearn.svm"),
):
    importlib.import_module(name)
_TEXT = "This loads the splitter. It is done once."
list(sentences.split(_TEXT, 0, len(_TEXT)))
gc.freeze()
