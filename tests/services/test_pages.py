"""A document's pages, their pictures, and sentences among their neighbours."""

import base64
import io

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from snowsift.client import FailedPrecondition, InvalidArgument, NotFound, SnowsiftError
from snowsift.corpus import pages as serving
from snowsift.v1.corpus_pb2 import Document
from tests import pages
from tests.support import HARMLESS, UNRECORDED, only_on_sqlite, put

PRINTED = f"{UNRECORDED} {HARMLESS} The wound was clean and dry on the third day after surgery."


def assert_boxes_fit(client, corpus, name, number=1):
    """The sentences' boxes hold all the picture's ink, and each holds some."""
    page, picture = client.page(corpus, name, number), client.page_image(corpus, name, number, max_side=1000)
    image = Image.open(io.BytesIO(picture.data))
    assert page.has_image and image.size == (picture.width, picture.height) and max(image.size) == 1000
    ink = np.asarray(image.convert("L")) < 128
    outside = ink.copy()
    assert page.sentences[0].text == UNRECORDED
    for box in (box for each in page.sentences for box in each.regions[0].boxes):
        rows = slice(round(box.top * image.height) - 2, round(box.bottom * image.height) + 2)
        columns = slice(round(box.left * image.width) - 2, round(box.right * image.width) + 2)
        assert ink[rows, columns].any()
        outside[rows, columns] = False
    assert outside.sum() < 0.01 * ink.sum()


@only_on_sqlite
@pytest.mark.parametrize(("name", "degrees"), [("a.jpg", 93), ("a.pdf", 4)])
def test_boxes_fit_the_picture_of_a_turned_scan(client, corpus, tmp_path, name, degrees):
    scan = pages.draw_page(PRINTED).convert("L").rotate(degrees, Image.BICUBIC, expand=True, fillcolor=255)
    client.import_file(corpus, pages.save_scan(tmp_path / name, [scan]))
    assert_boxes_fit(client, corpus, name)


def test_boxes_fit_the_picture_of_a_turned_and_cropped_text_pdf(client, corpus, tmp_path):
    with pdfium.PdfDocument(pages.write_text_pdf(tmp_path / "source.pdf", [PRINTED])) as pdf:
        pdf[0].set_rotation(90)
        pdf[0].set_cropbox(40, 300, 600, 760)
        pdf.save(tmp_path / "a.pdf")
    client.import_file(corpus, tmp_path / "a.pdf")
    assert_boxes_fit(client, corpus, "a.pdf")
    with pytest.raises(NotFound, match="1 page, and no page 2"):
        client.page_image(corpus, "a.pdf", 2)
    with pytest.raises(InvalidArgument, match="100 to 2,400"):
        client.page_image(corpus, "a.pdf", 1, max_side=10_000)


@only_on_sqlite
def test_an_attachment_is_read_by_page_range_and_has_pictures(client, corpus, tmp_path):
    pdf = pages.write_text_pdf(
        tmp_path / "a.pdf", ["It rained.", "It snowed.", "It froze.", "It thawed.", PRINTED]
    )
    source = f"data:application/pdf;base64,{base64.b64encode(pdf.read_bytes()).decode()}"
    put(client, corpus, "a.html", f'<p>{HARMLESS}</p><iframe src="far.pdf"></iframe><embed src="{source}">')
    first = client.page(corpus, "a.html", 1)
    assert (first.page_count, first.has_image) == (6, False) and "never fetched" in first.problem.cause
    assert client.document(corpus, "a.html").state == Document.STATE_PARTLY_READ
    assert_boxes_fit(client, corpus, "a.html", 6)


@only_on_sqlite
def test_a_text_that_is_attached_to_a_pdf_has_no_picture(client, corpus, tmp_path):
    with pikepdf.open(pages.write_text_pdf(tmp_path / "cover.pdf", [PRINTED])) as pdf:
        pdf.attachments["note.txt"] = b"It rained."
        pdf.save(tmp_path / "a.pdf")
    client.import_file(corpus, tmp_path / "a.pdf")
    attached = client.page(corpus, "a.pdf", 2)
    assert (attached.sentences[0].text, attached.has_image) == ("It rained.", False)
    assert_boxes_fit(client, corpus, "a.pdf")


def test_a_page_has_its_dropped_paragraphs_and_the_sentence_that_runs_on_to_it(client, corpus, monkeypatch):
    texts = [f"{HARMLESS} The nurse saw her at noon and", f"sent her home. {UNRECORDED}", "It rained."]
    put(client, corpus, "a.txt", "\f".join(f"{text}\n\nPage {n} of 3" for n, text in enumerate(texts, 1)))
    put(client, corpus, "a.txt", "It snowed.", replace=True)
    page = client.page(corpus, "a.txt", 2, revision=1)
    assert [each.text for each in page.sentences] == [
        "The nurse saw her at noon and sent her home.",
        UNRECORDED,
    ]
    assert [(each.text, bool(each.drop_reason)) for each in page.paragraphs] == [
        (texts[1], False),
        ("Page 2 of 3", True),
    ]
    assert (page.page_count, page.has_image, page.truncated) == (3, False, False)
    monkeypatch.setattr(serving, "MAX_ITEMS", 1)
    short = client.page(corpus, "a.txt", 2, revision=1)
    assert short.truncated and short.sentences == page.sentences[:1]
    assert client.page(corpus, "a.txt", 1).revision == 2

    excerpt = client.excerpt(corpus, "a.txt", 1, revision=1, neighbours=2)
    assert excerpt.occurrence == page.sentences[0]
    assert [[each.index for each in side] for side in (excerpt.before, excerpt.after)] == [[0], [2, 3]]
    with pytest.raises(NotFound, match="none at index 1"):
        client.excerpt(corpus, "a.txt", 1)
    with pytest.raises(FailedPrecondition) as refusal:
        client.page_image(corpus, "a.txt", 1)
    assert refusal.value.reason == "NO_PAGE_IMAGE"
    client.delete_document(corpus, "a.txt")
    with pytest.raises(NotFound):
        client.page(corpus, "a.txt", 1, revision=1)


def test_documents_are_listed_by_state(client, corpus):
    for name in ("read.txt", "stale.txt"):
        put(client, corpus, name, HARMLESS)
    for name in ("stale.txt", "bad.txt"):
        with pytest.raises(SnowsiftError):
            put(client, corpus, name, b"\xff\xfe\xfd", replace=True)
    every = list(client.documents(corpus))
    assert len({each.state for each in every}) == 3
    for state in Document.State.values()[1:]:
        assert client.documents_page(corpus, states=[state]).documents == [
            d for d in every if d.state == state
        ]
    page = client.documents_page(corpus, states=[Document.STATE_READ, Document.STATE_UNREADABLE], size=1)
    assert (page.documents[0].document_id, page.total_size) == ("bad.txt", 2)
    with pytest.raises(InvalidArgument, match="A state must be"):
        client.documents_page(corpus, states=[0])
