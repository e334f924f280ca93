"""This module holds a stub for every service, wherever each one runs."""

from collections.abc import Mapping

import grpc

from snowsift.internal.v1 import corpus_pb2_grpc as internal_corpus
from snowsift.internal.v1 import ocr_pb2_grpc as internal_ocr
from snowsift.internal.v1 import search_pb2_grpc as internal_search
from snowsift.internal.v1 import segmentation_pb2_grpc as internal_segmentation
from snowsift.internal.v1 import snowball_pb2_grpc as internal_snowball
from snowsift.internal.v1 import table_pb2_grpc as internal_table
from snowsift.internal.v1 import training_pb2_grpc as internal_training
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.rpc.tls import Trust
from snowsift.v1 import (
    corpus_pb2_grpc,
    embedding_pb2_grpc,
    ocr_pb2_grpc,
    search_pb2_grpc,
    segmentation_pb2_grpc,
    table_pb2_grpc,
    training_pb2_grpc,
)

# Long enough for the first call to the encoder, which may have to download or convert it.
TIMEOUT_SECONDS = 900


class Peers:
    def __init__(
        self, addresses: Mapping[str, str], token: str, trust: Trust | None = None, own: str = ""
    ) -> None:
        """`own` is this process's loopback port, which has no TLS."""
        self.channels = {
            service: Channel(
                address,
                peer=f"the {service} service",
                token=token,
                timeout=TIMEOUT_SECONDS,
                trust=None if address == own else trust,
            )
            for service, address in addresses.items()
        }

        def channel(service: str) -> grpc.Channel:
            return self.channels[service].grpc

        ocr, corpus = channel("ocr"), channel("corpus")
        self.ocr = ocr_pb2_grpc.OcrServiceStub(ocr)
        self.stored_files = internal_ocr.StoredFileServiceStub(ocr)
        self.segmentation = segmentation_pb2_grpc.SegmentationServiceStub(channel("segmentation"))
        self.batch_segmentation = internal_segmentation.BatchSegmentationServiceStub(channel("segmentation"))
        self.embedding = embedding_pb2_grpc.EmbeddingServiceStub(channel("embedding"))
        self.corpus = corpus_pb2_grpc.CorpusServiceStub(corpus)
        self.store = internal_corpus.CorpusStoreServiceStub(corpus)
        self.changes = internal_corpus.ChangeLogServiceStub(corpus)
        self.search = search_pb2_grpc.SearchServiceStub(channel("search"))
        self.shortlists = internal_search.ShortlistServiceStub(channel("search"))
        self.labels = internal_snowball.LabelServiceStub(channel("snowball"))
        self.training = training_pb2_grpc.TrainingServiceStub(channel("training"))
        self.measurements = internal_training.MeasurementServiceStub(channel("training"))
        self.tables = table_pb2_grpc.TableServiceStub(channel("training"))
        self.curated_rows = internal_table.CuratedRowServiceStub(channel("training"))

    def close(self) -> None:
        for channel in self.channels.values():
            channel.close()
