"""Turns an extraction into its gRPC message, and writes and reads runs of messages as files."""

from collections.abc import Iterator
from typing import IO, Any, TypeVar

from google.protobuf import proto  # type: ignore[attr-defined]
from google.protobuf.message import Message

from snowsift.gwas.results import Extraction, Sample, Trait, Value
from snowsift.v1 import gwas_pb2 as pb

M = TypeVar("M", bound=Message)


def extraction(extracted: Extraction) -> pb.GwasExtraction:
    kind, several = pb.GwasExtraction, extracted.several_studies
    judged = kind.SeveralStudies(flagged=several.value, evidence=_evidence(several)) if several else None
    return kind(
        pmid=extracted.pmid,
        title=extracted.title,
        traits=[
            kind.Trait(name=trait.name, term=trait.term, uri=trait.uri, evidence=_evidence(trait))
            for trait in extracted.traits
        ],
        samples=map(_sample, extracted.samples),
        several_studies=judged,
    )


def write(message: Message, file: IO[bytes]) -> None:
    proto.serialize_length_prefixed(message, file)


def read_all(kind: type[M], file: IO[bytes]) -> Iterator[M]:
    while (message := proto.parse_length_prefixed(kind, file)) is not None:
        yield message


def _sample(sample: Sample) -> pb.GwasExtraction.Sample:
    kind, size = pb.GwasExtraction, sample.individuals
    return kind.Sample(
        stage=sample.stage,
        ancestry=sample.ancestry,
        evidence=_evidence(sample),
        individuals=kind.Individuals(count=size.value, evidence=_evidence(size)) if size else None,
        countries=[
            kind.Country(name=country.value, evidence=_evidence(country)) for country in sample.countries
        ],
    )


def _evidence(value: Trait | Sample | Value[Any]) -> pb.GwasEvidence:
    return pb.GwasEvidence(
        confidence=value.confidence, passages=[pb.GwasPassage(**vars(passage)) for passage in value.passages]
    )
