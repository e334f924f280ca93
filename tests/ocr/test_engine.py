"""These tests check how Tesseract is found, run and stopped."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest

from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.internal.v1 import ocr_pb2 as internal_pb2
from snowsift.internal.v1 import ocr_pb2_grpc as internal_pb2_grpc
from snowsift.ocr.reader import Reader
from snowsift.ocr.scan import tesseract
from snowsift.ocr.servicer import OcrServicer, StoredFileServicer
from snowsift.runtime.storage.blobs import Blobs
from snowsift.v1 import ocr_pb2, ocr_pb2_grpc
from tests.pages import draw_page, save_scan, write_text_pdf

SHORT = "The wound was clean and dry."


def scan(folder: Path, pages: int = 1) -> Path:
    return save_scan(folder / "scan.tif", [draw_page(SHORT).crop((0, 200, 900, 400))] * pages)


def wrap_tesseract(folder: Path, monkeypatch: pytest.MonkeyPatch, before: str = "") -> Path:
    """Puts a script around the real program, beside a stand-in for Python, and returns its log of pages."""
    real, log = shlex.quote(str(tesseract.find())), shlex.quote(str(folder / "log"))
    script = folder / "tesseract"
    script.write_text(
        f'#!/bin/sh\ncase "$1" in --*) exec {real} "$@";; esac\nlog={log}\n'
        f'echo "start-$OMP_THREAD_LIMIT" >> "$log"\n{before}\n{real} "$@"\necho end >> "$log"\n'
    )
    script.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    return folder / "log"


@contextmanager
def serve(reader: Reader, folder: Path) -> Iterator[grpc.Channel]:
    with ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool)
        ocr_pb2_grpc.add_OcrServiceServicer_to_server(OcrServicer(reader), server)
        stored = StoredFileServicer(reader, Blobs(folder.as_uri()))
        internal_pb2_grpc.add_StoredFileServiceServicer_to_server(stored, server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                yield channel
        finally:
            server.stop(None).wait()


def upload(path: Path) -> Iterator[ocr_pb2.ReadFileRequest]:
    data = path.read_bytes()
    yield ocr_pb2.ReadFileRequest(file_name=path.name, chunk=data[:100])
    yield ocr_pb2.ReadFileRequest(chunk=data[100:])


def test_an_upload_is_read_and_nothing_stays_behind(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    with serve(Reader(), tmp_path) as channel:
        stub = ocr_pb2_grpc.OcrServiceStub(channel)
        [response] = stub.ReadFile(upload(scan(tmp_path)))
        info = stub.GetOcrInfo(ocr_pb2.GetOcrInfoRequest())
    assert (response.page_count, response.page.paragraphs[0].lines[0].text) == (1, SHORT)
    assert (info.tesseract_version[0].isdigit(), info.language) == (True, "eng")
    assert {"application/pdf", "image/tiff", "image/png", "image/jpeg", "text/plain"} <= set(info.media_types)
    assert not list((tmp_path / "temp").iterdir())


def test_a_stored_file_is_read_by_range(tmp_path: Path) -> None:
    write_text_pdf(tmp_path / "original.pdf", ["One.", "Two.", "Three."])
    with serve(Reader(), tmp_path) as channel:
        stub = internal_pb2_grpc.StoredFileServiceStub(channel)
        info = stub.InspectFile(internal_pb2.InspectFileRequest(blob="original.pdf", file_name="a.pdf"))
        [part] = stub.ReadPages(internal_pb2.ReadPagesRequest(blob="original.pdf", first_page=2, last_page=2))
    assert (info.media_type, info.page_count) == ("application/pdf", 3)
    assert (part.page.number, part.page.paragraphs[0].lines[0].text) == (2, "Two.")


def test_a_client_that_goes_away_stops_the_reading(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    log = wrap_tesseract(tmp_path, monkeypatch)
    with serve(Reader(workers=1), tmp_path) as channel:
        call = ocr_pb2_grpc.OcrServiceStub(channel).ReadFile(upload(scan(tmp_path, 60)))
        next(call)
        call.cancel()
    assert log.read_text().count("start") < 20


def test_workers_are_shared_by_all_calls(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("OMP_THREAD_LIMIT", raising=False)
    log = wrap_tesseract(tmp_path, monkeypatch)
    reader, path = Reader(workers=1), scan(tmp_path, 2)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: list(reader.read(path, path.name)), range(2)))
    assert log.read_text().split() == ["start-1", "end"] * 4
    assert "OMP_THREAD_LIMIT" not in os.environ


def test_one_call_reads_pages_side_by_side(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    wrap_tesseract(tmp_path, monkeypatch, 'until [ "$(grep -c start "$log")" -ge 2 ]; do sleep 0.05; done')
    pages = Reader(workers=2, page_timeout=60).read(scan(tmp_path, 2), "scan.tif")
    assert [(page.number, page.error) for page, _ in pages] == [(1, ""), (2, "")]


def test_a_crash_loses_only_its_page(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    wrap_tesseract(
        tmp_path, monkeypatch, 'if [ "$(grep -c start "$log")" = 1 ]; then echo Words >&2; exit 3; fi'
    )
    first, second = (page for page, _ in Reader(workers=1).read(scan(tmp_path, 2), "scan.tif"))
    assert first.error == "Tesseract failed with exit status 3."
    assert second.paragraphs[0].lines[0].text == SHORT


def test_an_interrupt_is_no_fault_of_the_page(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    wrap_tesseract(tmp_path, monkeypatch, "kill -TERM $$")
    with pytest.raises(Unavailable):
        list(Reader().read(scan(tmp_path), "scan.tif"))


def test_a_page_that_times_out_has_failed(tmp_path: Path) -> None:
    [(page, _)] = Reader(page_timeout=0).read(scan(tmp_path), "scan.tif")
    assert "time limit" in page.error


@pytest.mark.parametrize(
    ("platform", "manager", "command"),
    [
        ("linux", "apt-get", "sudo apt-get install tesseract-ocr"),
        ("linux", "dnf", "sudo dnf install tesseract"),
        ("darwin", "brew", "brew install tesseract"),
        ("linux", "other", "conda install -c conda-forge tesseract"),
    ],
)
def test_without_tesseract_only_scans_fail(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, platform: str, manager: str, command: str
) -> None:
    typed, scanned = write_text_pdf(tmp_path / "a.pdf", [SHORT]), scan(tmp_path)
    (tmp_path / manager).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert next(Reader().read(typed, "a.pdf")).page.paragraphs[0].lines[0].text == SHORT
    assert tesseract.version() == ""
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(FailedPrecondition, match=command) as caught:
        list(Reader().read(scanned, "scan.tif"))
    assert caught.value.reason == "TESSERACT_MISSING"


def test_the_language_reaches_tesseract(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    # Only English is sure to be installed, so it stands alone in a folder under another name.
    listing = subprocess.run([tesseract.find(), "--list-langs"], capture_output=True, text=True, check=True)
    (tmp_path / "xyz.traineddata").symlink_to(Path(listing.stdout.split('"')[1], "eng.traineddata"))
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    [(page, _)] = Reader("xyz").read(scan(tmp_path), "scan.tif")
    assert page.paragraphs[0].lines[0].text == SHORT


def test_a_missing_language_is_named(tmp_path: Path) -> None:
    with pytest.raises(FailedPrecondition, match="`xyz`") as caught:
        list(Reader("eng+xyz").read(scan(tmp_path), "scan.tif"))
    assert caught.value.reason == "TESSERACT_LANGUAGE_MISSING"


def test_the_servicers_import_nothing_heavy() -> None:
    check = (
        "import sys, snowsift.ocr.servicer, snowsift.segmentation.servicer\n"
        "assert not {'PIL', 'numpy', 'pypdfium2', 'pytesseract', 'nupunkt'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
