import pytest

from snowsift.documents import decoding
from snowsift.errors import UnreadableFile

SHORT = [
    "é",
    "café",
    "38.5°C",
    "25 µg",
    "½ tab",
    "5 ± 2",
    "it\u2019s",
    "“no”",
    "“RENÉ” left",
    "«\xa0été\xa0»",
]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_ordinary_text_needs_no_name(encoding):
    assert [decoding.decode(text.encode(encoding)) for text in SHORT] == SHORT


@pytest.mark.parametrize("named", ["windows-1252", "windows-1251", "shift_jis"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_does_not_garble_utf8_or_a_marked_file(encoding, named):
    assert decoding.decode("Zoë, 38°C".encode(encoding), named) == "Zoë, 38°C"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("windows-1250", "Łódź"), ("gbk", "没有发烧"), ("iso-2022-jp", "発熱なし"), ("utf-16le", "No fever")],
)
def test_a_named_encoding_is_read(encoding, text):
    assert decoding.decode(text.encode(encoding), encoding) == text


@pytest.mark.parametrize(
    "data",
    [
        "One\n38°C, Zoë".encode()[:-1],
        "One\ncafé".encode()[:-1],
        "One\nthe patients\u2019".encode()[:-1],
        "One\n25 μg".encode() + b" \x96 daily",
        "One\nZo".encode("utf-8-sig") + b"\xeb left",
        "One\n Жалоб нет".encode("cp1251"),
        "One\n没有发烧".encode("gbk"),
    ],
)
def test_damaged_or_foreign_text_is_refused_and_not_garbled(data):
    with pytest.raises(
        UnreadableFile, match="line 2 or a later one is damaged, truncated or in another encoding"
    ):
        decoding.decode(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("size", [1, 7, 5000])
def test_no_character_is_cut_between_pieces(encoding, size):
    text = "a" + "é😊🛘 of " * (size // 3 + 20) + " €\n"
    data = ("\ufeff" * (encoding == "utf-16-be") + text).encode(encoding)
    assert "".join(decoding.pieces(data[at : at + size] for at in range(0, len(data), size))) == text


def test_a_large_file_is_not_judged_by_its_start():
    chunks = [b"Plain.\n" * 1000] * 3
    assert "".join(decoding.pieces([*chunks, "38°C".encode("cp1252")])).endswith("\n38°C")
    with pytest.raises(UnreadableFile, match="damaged, truncated"):
        list(decoding.pieces([*chunks, "é é".encode()[:-1]]))


def test_utf_8_far_into_a_windows_1252_file_is_refused():
    chunks = ["Müller, Ä".encode("cp1252"), b"rztin\n", b"Plain.\n", "25 \u03bcg\n".encode()]
    assert "".join(decoding.pieces(chunks[:3])) == "Müller, Ärztin\nPlain.\n"
    with pytest.raises(UnreadableFile, match="another encoding"):
        list(decoding.pieces(chunks))
