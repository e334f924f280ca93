"""A store of any size, made by perturbing CUAD's sentences and their vectors.

The first copy of a sentence is the real one. A later copy gets a number at its end, and so another id, and
noise on its vector. It keeps the real sentence's word counts.
"""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks import runs
from benchmarks.served import KEPT
from snowsift.corpus import catalog, orm, uploads
from snowsift.corpus_access import shards
from snowsift.dependencies import Dependencies
from snowsift.learning.features import shard_file
from snowsift.learning.features.featurization import Features, binary, joined, quantize
from snowsift.learning.selection.copy_keys import copy_key
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage.database import Database, insert_missing
from snowsift.simulation.benchmark import Benchmark
from snowsift.text.identity import sentence_id
from snowsift.v1.corpus_pb2 import ImportDocumentRequest
from snowsift.v1.embedding_pb2 import Encoder

CORPUS = "corpora/large"
NOISE = 0.2
"""The length of the noise on a unit vector, which leaves a cosine of 0.98."""
_DOCUMENTS_AT_ONCE = 2000


def made(data: Path, sentences: int, per_document: int) -> Path:
    """The store's folder. It has that many distinct sentences, and is kept for the next run."""
    home = KEPT / f"large-{sentences}-{per_document}"
    if not (home / "whole").exists():
        shutil.rmtree(home, ignore_errors=True)
        _fill(home, runs.loaded(data, "CUAD"), sentences, per_document)
        # Or the first timed writes would wait behind these.
        os.sync()
        (home / "whole").touch()
    return home


def real_text(text: str) -> str:
    return text.rpartition(" #")[0] or text


def _fill(home: Path, benchmark: Benchmark, sentences: int, per_document: int) -> None:
    settings = Settings.load().model_copy(update={"home": home})
    parts = Dependencies.for_maintenance(settings)
    encoder, pool = Encoder(**asdict(benchmark.encoder)), benchmark.pool
    texts = [benchmark.texts[id_] for id_ in pool.features(np.arange(len(pool))).sentence_ids()]
    documents = enumerate(_documents(texts, pool.features(np.arange(len(pool))), sentences, per_document), 1)
    with parts.database.write() as session:
        session.connection().exec_driver_sql("PRAGMA cache_size = -6000000")
        corpus = catalog.create_corpus(session, CORPUS, "")
        corpus.encoders = [asdict(benchmark.encoder)]
        while some := list(islice(documents, _DOCUMENTS_AT_ONCE)):
            rows = {table: [] for table in (orm.Document, orm.Revision, orm.Sentence, orm.Occurrence)}
            for number, (own, features) in some:
                name, key = f"{number:07}.txt", f"{number:026x}"
                shard = home / "blobs" / shards.shard_key(CORPUS, name, key, encoder)
                shard.parent.mkdir(0o700, parents=True)
                shard.write_bytes(shard_file.to_bytes(features))
                for table, more in _rows(corpus.id, number, name, key, own, features.sentence_ids()).items():
                    rows[table] += more
            for table, all_of_them in rows.items():
                insert_missing(session, table, all_of_them)
    parts.database.engine.dispose()
    parts.index.rebuild(*index_of(parts.database))
    parts.database.engine.dispose()


def index_of(database: Database) -> tuple[str, Iterator[dict[str, str]]]:
    """The key of the corpus's index, and all its sentences in the order of their ids."""

    def batches() -> Iterator[dict[str, str]]:
        with database.read() as session:
            rows = session.connection().execute(
                sa.select(orm.Sentence.id, orm.Sentence.text).order_by(
                    orm.Sentence.corpus_id, orm.Sentence.id
                )
            )
            yield from map(dict, rows.partitions(5000))

    return catalog.index_key(CORPUS, database.scalar(sa.select(orm.Corpus.index_salt))), batches()


def _documents(
    texts: list[str], real: Features, total: int, size: int
) -> Iterator[tuple[list[str], Features]]:
    generator, own, features = np.random.default_rng(0), [], real.cut(0, 0)
    for copy in count():
        more, perturbed = texts, real
        if copy:
            more = [f"{text} #{copy}" for text in texts]
            noise = generator.standard_normal(real.codes.shape, np.float32) * (NOISE / real.dimension**0.5)
            codes, scales = quantize(real.vectors() + noise)
            perturbed = replace(real, ids=binary(list(map(sentence_id, more))), codes=codes, scales=scales)
        own, features = own + more, joined([features, perturbed])
        start = 0
        while start + (length := min(size, total)) <= len(own):
            yield own[start : start + length], features.cut(start, start + length)
            start, total = start + length, total - length
            if not total:
                return
        own, features = own[start:], features.cut(start, len(own))


def _rows(corpus: int, number: int, name: str, key: str, texts: list[str], ids: list[str]) -> dict:
    upload = uploads.described(ImportDocumentRequest(parent=CORPUS, document_id=name), key)
    document = {"id": number, "corpus_id": corpus, "sender_id": name, "case_id": f"{number // 3}"}
    document |= {"type": "", "date": "", "free_metadata": {}, "upload": asdict(upload), "error": ""}
    document |= {"held_out": False, "position": 0, "updater": "", "update_time": time.time()}
    revision = {"id": number, "key": key, "document_id": number, "number": 1, "current": True}
    revision |= {"original": upload.original, "sha256": key, "keep_all": False, "media_type": "text/plain"}
    revision |= {"page_count": 1, "occurrence_count": len(ids), "problems": [], "rotations": {}}
    revision |= {"creator": "", "create_time": time.time()}
    place = {"revision_id": number, "corpus_id": corpus, "start": 0, "end": 0, "page": 1, "regions": b""}
    return {
        orm.Document: [document],
        orm.Revision: [revision],
        orm.Sentence: [
            {
                "corpus_id": corpus,
                "id": id_,
                "text": text,
                "first_revision_key": key,
                "copy_key": copy_key(text),
            }
            for id_, text in zip(ids, texts, strict=True)
        ],
        orm.Occurrence: [place | {"index": index, "sentence_id": id_} for index, id_ in enumerate(ids)],
    }
