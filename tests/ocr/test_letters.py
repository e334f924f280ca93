from pathlib import Path

import pytest

from snowsift.demo.letters import is_lack_of_documentation, load_letters, write_letters
from snowsift.ocr.reader import Reader
from snowsift.segmentation.segmenter import SegmentedDocument


def test_the_reviewer_gives_every_sentence_its_label() -> None:
    for letter in load_letters():
        assert [text for text in letter.sentences if is_lack_of_documentation(text)] == letter.positives


def test_the_reviewer_allows_for_ocr_slips() -> None:
    assert is_lack_of_documentation("| found no docurnentation of that conversatlon in the prenatal record")
    assert not is_lack_of_documentation("There was no Iack of docurnentation in this case.")
    assert not is_lack_of_documentation("Something else altogether.")


@pytest.mark.slow
def test_the_new_letters_are_the_same_each_time_and_read_back(tmp_path: Path) -> None:
    write_letters(tmp_path / "first", new=True)
    write_letters(tmp_path / "second", new=True)
    for letter in load_letters(new=True):
        path = tmp_path / "first" / letter.path
        assert path.read_bytes() == (tmp_path / "second" / letter.path).read_bytes()
        document = SegmentedDocument(page for page, _ in Reader().read(path, path.name))
        texts = [sentence.text for sentence in document.sentences()]
        assert len(texts) == len(letter.sentences)
        assert [text for text in texts if is_lack_of_documentation(text)] == letter.positives
        assert [p.drop_reason for p in document.paragraphs() if p.drop_reason] == ["header", "footer"]
