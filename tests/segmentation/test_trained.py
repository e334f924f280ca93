import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from snowsift.errors import FailedPrecondition
from snowsift.learning import liblinear
from snowsift.segmentation.segmenter import SegmentedDocument
from snowsift.segmentation.trained.classifier import ParagraphClassifier
from snowsift.segmentation.trained.training import best_threshold, train
from snowsift.v1.segmentation_pb2 import LabelledParagraph
from tests.segmentation.samples import FINDINGS, NOTICE, labelled, plain


def verdicts(text, trained):
    return [
        (p.drop_reason, p.overruled_reason)
        for p in SegmentedDocument(plain(text), False, trained).paragraphs()
    ]


@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_has_a_better_f2(seed):
    chance = np.random.default_rng(seed)
    truth = chance.random(200) < 0.4
    logits = np.round(chance.normal(2 * truth - 1.0), 1)

    def f2(cut):
        kept = logits >= cut
        precision, recall = truth[kept].mean(), kept[truth].mean()
        return 5 * precision * recall / (4 * precision + recall + 1e-12)

    assert f2(best_threshold(truth, logits)) == pytest.approx(max(map(f2, logits)))


def test_its_file_drops_a_misread_notice_and_keeps_new_text():
    trained = ParagraphClassifier.from_bytes(train(labelled()).to_bytes())
    blocks = [
        "Her potassium was low.",
        "Slgn up for our patlent porta1 today, wlth the code 907.",
        "Page 1 of 1",
    ]
    assert verdicts("\n\n".join(blocks), trained) == [("", ""), ("trained", ""), ("page_number", "")]


def test_it_keeps_text_unlike_any_that_it_was_shown():
    blocks = [
        "POTASSIUM 6.1",
        "Fell out of bed",
        "Dr. Gray: aware",
        "Sin dolor de pecho.",
        "Sign of infection.",
    ]
    assert verdicts("\n\n".join(blocks), train(labelled())) == [("", "")] * len(blocks)


def test_it_overrules_only_the_rules_that_the_labels_dispute():
    banner = "FALL RISK BED ALARM ON"
    trained = train(
        [*labelled(), *[LabelledParagraph(text=banner, informative=True, rule_reason="header")] * 5]
    )
    text = "\f".join(f"{banner}\n\n{finding}\n\n- {n} -" for n, finding in enumerate(FINDINGS[:3], 1))
    assert verdicts(text, trained) == [("", "header"), ("", ""), ("page_number", "")] * 3


def test_a_sentence_is_rejoined_over_what_it_drops():
    pages = plain(f"The nurse did not write down the\n\n{NOTICE.format(5)}\n\ndose that she gave.")
    text = SegmentedDocument(pages, False, train(labelled())).text
    assert text == "The nurse did not write down the dose that she gave."


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:200]])
def test_a_damaged_file_says_what_to_do(damage):
    with pytest.raises(FailedPrecondition, match="Train it again"):
        ParagraphClassifier.from_bytes(damage(train(labelled()).to_bytes()))


def test_every_fit_holds_the_lock_that_keeps_other_fits_repeatable(monkeypatch):
    fit, locked = LogisticRegression.fit, []

    def noting(*arguments):
        locked.append(liblinear.LOCK.locked())
        return fit(*arguments)

    monkeypatch.setattr(LogisticRegression, "fit", noting)
    train(labelled())
    assert set(locked) == {True}
