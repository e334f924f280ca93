"""The heavy part of a job, as a spawned process: the articles and their rows in, and a file out."""

import os
from collections.abc import Iterable
from functools import cache
from io import BytesIO
from typing import Any

from google.protobuf.json_format import MessageToDict
from pydantic import TypeAdapter

from snowsift.gwas import messages
from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.results import Extraction
from snowsift.learning import child
from snowsift.runtime.rpc.requests import in_messages
from snowsift.v1.gwas_pb2 import LabelArticlesResponse, ReadGwasResultsResponse


@cache
def curated_json() -> TypeAdapter[tuple[list[Article], Catalog]]:
    return TypeAdapter(tuple[list[Article], Catalog])


@cache
def extractions_json() -> TypeAdapter[list[Extraction]]:
    return TypeAdapter(list[Extraction])


def results_file(responses: Iterable[ReadGwasResultsResponse]) -> bytes:
    file = BytesIO()
    messages.write_all(responses, file)
    return file.getvalue()


def work(plan: dict[str, Any], data: bytes, progress: child.Progress) -> child.Outcome:
    from snowsift.gwas import evaluation, labeling, learner
    from snowsift.gwas.samples import committees

    # A library's warning may quote an article, and the end of this output goes into the error of a crash.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    articles, catalog = curated_json().validate_json(data)
    committees.check_usable((article.pmid for article in articles), catalog)
    if plan["work"] == "train":
        return {}, learner.train(articles, catalog, plan["recipe"], progress).to_bytes()
    if plan["work"] == "evaluate":
        found = evaluation.held_out(articles, catalog, plan["recipe"], plan["fold"], plan["folds"])
        return {}, extractions_json().dump_json(found)
    labels = labeling.label(articles, catalog, plan["estimator"], progress)
    summary = LabelArticlesResponse(estimator=plan["estimator"], committees=map(messages.committee, labels))
    runs = (some for each in labels for some in in_messages(messages.passages(each)))
    return MessageToDict(summary), results_file(ReadGwasResultsResponse(passages=some) for some in runs)


if __name__ == "__main__":
    child.serve(work)
