"""Judges whether an article holds several studies, which the Catalog then lists apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from snowsift.curation.weak.trees import Row, Trees
from snowsift.gwas.catalog import Catalog
from snowsift.gwas.results import Value
from snowsift.gwas.text import Mention, TokenizedArticle, TokenizedSentence, passages, tokens_of

LEAST_CONFIDENCE = 0.2
_SIGNS = tokens_of(
    "traits phenotypes measures outcomes subtypes endophenotypes disorders diseases parameters components "
    "stratified separately specific interaction secondary subgroup multivariate pleiotropic respectively "
    "each both two three four five multiple"
)


@dataclass(frozen=True, eq=False)
class Studies:
    trees: Trees

    @classmethod
    def train(cls, texts: Sequence[TokenizedArticle], catalog: Catalog) -> "Studies":
        truth = [len(catalog.studies_of(text.pmid)) > 1 for text in texts]
        return cls(Trees.fit(list(map(_row, texts)), truth, count=150, depth=3))

    def extract(self, text: TokenizedArticle) -> Value[bool]:
        confidence = float(self.trees.probabilities([_row(text)])[0])
        signs = (mention for sentence in text.summary for mention in _signs(sentence))
        return Value(confidence >= LEAST_CONFIDENCE, confidence, passages(signs))


def _signs(sentence: TokenizedSentence) -> list[Mention]:
    return [Mention(sentence, at, at + 1) for at, token in enumerate(sentence.tokens) if token in _SIGNS]


def _row(text: TokenizedArticle) -> Row:
    everywhere = Counter(token for sentence in text.sentences for token in sentence.tokens)
    in_summary = Counter(token for sentence in text.summary for token in sentence.tokens)
    first = text.sentences[0]
    return {
        **{sign: everywhere[sign] / len(text.sentences) for sign in _SIGNS},
        **{f"{sign} in summary": in_summary[sign] for sign in _SIGNS},
        "signs in summary": sum(in_summary[sign] for sign in _SIGNS),
        "signs in title": len(_signs(first)),
        "and in title": first.words.count("and") + first.text.count(","),
        "and in summary": in_summary["and"] / in_summary.total(),
        "brackets in summary": sum(sentence.text.count("(") for sentence in text.summary),
        "cases": everywhere["cases"] / len(text.sentences),
        "sentences": len(text.sentences),
    }
