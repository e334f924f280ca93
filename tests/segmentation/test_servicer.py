from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import grpc
import pytest

from snowsift.corpus_access.reading import SegmentedFile
from snowsift.errors import InvalidArgument
from snowsift.runtime.storage.blobs import Blobs
from snowsift.segmentation.servicer import SegmentationServicer
from snowsift.v1.ocr_pb2 import Line, Page, Paragraph
from snowsift.v1.segmentation_pb2 import SegmentRequest, SplitTextsRequest
from snowsift.v1.segmentation_pb2_grpc import (
    SegmentationServiceStub,
    add_SegmentationServiceServicer_to_server,
)


@pytest.fixture(scope="module")
def stub(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SegmentationServiceStub]:
    server = grpc.server(ThreadPoolExecutor(2))
    blobs = Blobs(tmp_path_factory.mktemp("blobs").as_uri())
    add_SegmentationServiceServicer_to_server(SegmentationServicer(blobs), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        yield SegmentationServiceStub(channel)
    server.stop(None).wait()


def request(number: int, text: str, keep_all: bool = False) -> SegmentRequest:
    return SegmentRequest(
        page=Page(number=number, paragraphs=[Paragraph(lines=[Line(text=text)])]), keep_all=keep_all
    )


@pytest.mark.parametrize(
    ("keep_all", "text"), [(False, "She is well."), (True, "She is well.\n\nPage 1 of 1")]
)
def test_the_first_message_decides_what_is_kept(
    stub: SegmentationServiceStub, keep_all: bool, text: str
) -> None:
    parts = list(stub.Segment(iter([request(1, "She is well.", keep_all), request(1, "Page 1 of 1")])))
    assert "".join(part.text for part in parts) == text
    assert [p.drop_reason for part in parts for p in part.paragraphs] == [
        "",
        "" if keep_all else "page_number",
    ]


def test_no_pages_give_nothing(stub: SegmentationServiceStub) -> None:
    assert list(stub.Segment(iter([]))) == []


@pytest.mark.slow
def test_a_large_result_comes_in_pieces(stub: SegmentationServiceStub) -> None:
    sentence = "The wound was " + "very " * 30 + "clean."
    paragraph = " ".join([sentence] * 10_000)
    parts = list(stub.Segment(iter([request(1, paragraph)] * 3)))
    assert max(part.ByteSize() for part in parts) < 3 * 1024**2
    assert "".join(part.text for part in parts) == "\n\n".join([paragraph] * 3)
    assert [s.text for part in parts for s in part.sentences] == [sentence] * 30_000


def test_spans_are_in_the_texts_as_sent(stub: SegmentationServiceStub) -> None:
    texts = ["  She  did not\r\nrecord it.   He left.\f- 2 -", "", "..."]
    splits = stub.SplitTexts(SplitTextsRequest(texts=texts)).splits
    assert [[(s.start, s.end, s.page) for s in split.sentences] for split in splits] == [
        [(2, 26, 1), (29, 37, 1), (38, 43, 2)],
        [],
        [],
    ]


@pytest.mark.parametrize("texts", [["a"] * 1001, ["a" * 200_001]], ids=["texts", "characters"])
def test_too_much_text_is_refused(texts: list[str]) -> None:
    with pytest.raises(InvalidArgument) as caught:
        SegmentationServicer(Mock()).SplitTexts(SplitTextsRequest(texts=texts), Mock())
    assert caught.value.field == "texts"


@pytest.mark.parametrize(
    ("lines", "causes"), [(["é.", "~ ,, ^"], ["It gave only scraps."]), (["é.", "No fever."], []), ([], [])]
)
def test_a_scan_that_gives_only_scraps_is_not_read(stub, lines, causes):
    paragraphs = [Paragraph(lines=[Line(text=line)]) for line in lines]
    file = SegmentedFile.of(stub, [Page(number=1, source=Page.SOURCE_OCR, paragraphs=paragraphs)], False)
    assert [problem.cause for problem in file.problems] == causes
