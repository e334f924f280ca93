"""Turns the service's values into gRPC messages, and writes and reads runs of messages as files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import IO, Any, TypeVar

from google.protobuf import proto  # type: ignore[attr-defined]
from google.protobuf.message import Message

from snowsift.gwas.reading.export import Row
from snowsift.gwas.results import CommitteeLabels, Doubt, Extraction, LabelledPassage, Sample, Trait, Value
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


def tables(rows_by_table: Mapping[str, tuple[Sequence[str], list[Row]]]) -> list[pb.CatalogTable]:
    def cells(row: Row, columns: Sequence[str]) -> pb.CatalogTable.Row:
        return pb.CatalogTable.Row(cells=["" if row[name] is None else str(row[name]) for name in columns])

    return [
        pb.CatalogTable(table=name, columns=columns, rows=[cells(row, columns) for row in rows])
        for name, (columns, rows) in rows_by_table.items()
    ]


def committee(labels: CommitteeLabels) -> pb.GwasCommittee:
    voters = [pb.GwasCommittee.Voter(**asdict(voter)) for voter in labels.voters]
    return pb.GwasCommittee(name=labels.committee, voters=voters, passage_count=len(labels.passages))


def passages(labels: CommitteeLabels) -> list[pb.LabelledGwasPassage]:
    return [pb.LabelledGwasPassage(committee=labels.committee, **_fields(row)) for row in labels.passages]


def doubt(doubted: Doubt) -> pb.CheckCuratedRowsResponse.Doubt:
    return pb.CheckCuratedRowsResponse.Doubt(**asdict(doubted))


def write_all(messages: Iterable[Message], file: IO[bytes]) -> None:
    for message in messages:
        proto.serialize_length_prefixed(message, file)


def read_all(kind: type[M], file: IO[bytes]) -> Iterator[M]:
    while (message := proto.parse_length_prefixed(kind, file)) is not None:
        yield message


def _fields(labelled: LabelledPassage) -> dict[str, Any]:
    return vars(labelled) | {"passage": vars(labelled.passage)}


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
