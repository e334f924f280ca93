"""Whatever a file holds, each reader gives articles or rows, or a refusal that says why."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from functools import cache

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from snowsift.errors import InvalidArgument, UnreadableFile
from snowsift.gwas import job_process
from snowsift.gwas.article import Article
from snowsift.gwas.reading.articles import read_articles
from snowsift.gwas.reading.catalog_reader import read_catalog
from snowsift.gwas.text import TokenizedArticle
from snowsift.learning.models.model_zip import archive
from snowsift.v1.gwas_pb2 import GwasExtraction
from tests.gwas import test_read_articles as articles
from tests.gwas import test_read_tables as tables

quick = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
ARCHIVE = articles.tar({"1.nxml": articles.JATS, "a/2.json": articles.BIOC, "3.txt": articles.TEXT.encode()})
ARTICLES = {
    "jats.nxml": articles.JATS,
    "bioc.json": articles.BIOC,
    "bioc.xml": articles.bioc_xml(),
    "7.txt": articles.TEXT.encode(),
    "wrapped.txt": articles.wrapped(articles.TEXT).encode(),
    "all.tar": ARCHIVE,
    "all.tar.gz": gzip.compress(ARCHIVE, mtime=0),
    "all.tar.bz2": bz2.compress(ARCHIVE),
    "all.tar.xz": lzma.compress(ARCHIVE, preset=0),
}
TABLES = {
    "studies": tables.STUDIES,
    "ancestry": tables.ANCESTRY,
    "trait_mappings": [["Disease trait", "EFO term", "EFO URI"], ["Marsh fever", "fever, marsh", "efo:1"]],
    "synonyms": [["efo_uri", "synonym"], ["efo:1", "ague"]],
}
SPARSE = ("size", "realsize", "map", "major", "minor", "offset", "numbytes")
# Pieces that mean something to one reader or another.
TOKENS = (
    *("\0", "\t", "\n", "\n\n", "\r", "\f", " ", '"', ",", ";", "(", ")", "<", "[", "{", "-", "#", "\ufeff"),
    *("\\ud800", "\\u0000", "&#0;", "&x;", "<sup>", "</p>", "<td colspan='99999'/>", "<?a b?>", "\u00b2"),
    *("\u0663", "\u2028", "\u0130", "9" * 30, "1e99", "NR", "Abstract", "References", "Table 1", "PMID: 5"),
)
PIECES = st.sampled_from([each.encode() for each in TOKENS]) | st.binary(max_size=6)
WORDS = st.lists(st.sampled_from([*TOKENS, "\ud800", "Methods", "We saw it.", "1"]), max_size=6).map("".join)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["text", "type"]), inner),
    max_leaves=3,
)


@st.composite
def mutations(draw, sample):
    """Gives the sample with a few runs of bytes replaced, inserted or removed, and sometimes cut short."""
    data = bytearray(sample)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        piece = draw(PIECES)
        data[start : start + draw(st.sampled_from([0, 1, len(piece), 40]))] = piece
    return bytes(data[: draw(st.just(len(data)) | st.integers(0, len(data)))])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("bytes") / "file"


@cache
def workbook_parts(kind):
    """Gives a workbook's members, without the time of day that would change the examples from run to run."""
    with zipfile.ZipFile(io.BytesIO(tables.workbook(TABLES[kind]))) as book:
        return {name: book.read(name) for name in book.namelist() if name != "docProps/core.xml"}


def check_articles(path, name, data):
    path.write_bytes(data)
    results = [result for _, result in read_articles(path, name, lambda *_: [])]
    assert results
    for result in results:
        if isinstance(result, UnreadableFile):
            assert result.reason != result.code and result.message.endswith(".")
            continue
        # An article must also be fit to store, to send and to split.
        stored = TypeAdapter(Article)
        assert result.blocks and stored.validate_json(stored.dump_json(result)) == result
        assert GwasExtraction(pmid=result.pmid, title=result.title).title == result.title
        assert all(sentence.text for sentence in TokenizedArticle(result).sentences)


def check_table(path, kind, data):
    path.write_bytes(data)
    try:
        catalog = read_catalog({kind: [(path, "my-table")]}, needs_studies=False)
    except InvalidArgument as error:
        assert "my-table" in error.message
    else:
        stored = job_process.CURATED
        assert stored.validate_json(stored.dump_json(([], catalog))) == ([], catalog)
        assert all(
            row.pmid.isascii() and row.pmid.isdecimal() for row in (*catalog.studies, *catalog.samples)
        )


@pytest.mark.parametrize("name", ARTICLES)
@quick
@given(data=st.data())
def test_a_changed_file_gives_articles_or_a_refusal(path, name, data):
    check_articles(path, name, data.draw(mutations(ARTICLES[name])))


@quick
@given(
    name=st.sampled_from([*ARTICLES, "a.pdf", "a"]),
    start=st.sampled_from([b"", b"<", b"{", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ\0", ARCHIVE[:512]]),
    rest=st.binary() | st.lists(PIECES).map(b"".join),
)
def test_any_bytes_give_articles_or_a_refusal(path, name, start, rest):
    check_articles(path, name, start + rest)


@quick
@given(
    at=st.integers(0, len(articles.PASSAGES) - 1),
    key=st.sampled_from(["text", "infons", "sentences", "type", "id", "xml", "article-id_pmid"]),
    value=JSON,
)
@example(at=0, key="text", value="A \ud800 title")
def test_bioc_with_any_value_gives_an_article_or_a_refusal(path, at, key, value):
    document = json.loads(json.dumps(articles.DOCUMENT))
    passage = document["passages"][at]
    (passage if key in ("text", "infons", "sentences") else passage["infons"])[key] = value
    check_articles(path, "a.json", json.dumps(document).encode())


@quick
@given(
    at=st.integers(100, 156),
    piece=st.sampled_from([b"x", b"L", b"S", b"g", b"1", b"-", b"7777", b"\xff" * 12]),
)
def test_an_archive_with_any_header_gives_articles_or_a_refusal(path, at, piece):
    """The checksum is made right again, so that the header is believed."""
    header = bytearray(ARCHIVE[:512])
    header[at : at + len(piece)] = piece
    header[148:156] = b" " * 8
    header[148:155] = b"%06o\0" % sum(header)
    check_articles(path, "a.tar", bytes(header) + ARCHIVE[512:])


@quick
@given(
    fields=st.dictionaries(
        st.sampled_from(["size", "path", "mtime", "hdrcharset", *(f"GNU.sparse.{each}" for each in SPARSE)]),
        st.sampled_from(["", "0", "1", "-1", "x", "0,5", "5,0,1", "9" * 30, "0," + "9" * 30, "\udcff"]),
    )
)
@example(fields={"GNU.sparse.size": ""})
@example(fields={"size": "9" * 30})
def test_an_archive_with_any_extended_header_gives_articles_or_a_refusal(path, fields):
    member = tarfile.TarInfo("1.nxml")
    member.size, member.pax_headers = len(articles.JATS), fields
    check_articles(path, "a.tar", member.tobuf() + ARCHIVE[512:])


@quick
@given(kind=st.sampled_from(list(TABLES)), data=st.data())
def test_a_changed_workbook_gives_rows_or_a_refusal(path, kind, data):
    parts = workbook_parts(kind)
    name = data.draw(st.sampled_from(sorted(parts)))
    changed = mutations(parts[name]).map(lambda part: archive(parts | {name: part}))
    check_table(path, kind, data.draw(changed | mutations(archive(parts))))


@pytest.mark.parametrize("form", [tables.download, tables.saved])
@quick
@given(kind=st.sampled_from(list(TABLES)), packed=st.booleans(), data=st.data())
def test_a_changed_table_gives_rows_or_a_refusal(path, form, kind, packed, data):
    sample = form(TABLES[kind])
    if packed:
        sample = gzip.compress(sample, mtime=0)
    check_table(path, kind, data.draw(mutations(sample) | st.binary()))


@quick
@given(kind=st.sampled_from(list(TABLES)), column=st.integers(0, 6), cell=WORDS)
def test_any_cell_gives_rows_or_a_refusal(path, kind, column, cell):
    header, row = TABLES[kind][:2]
    changed = [cell if at == column % len(header) else each for at, each in enumerate(row)]
    check_table(path, kind, tables.saved([header, [each.replace("\ud800", "") for each in changed]]))
