"""This module holds a trained GWAS extractor and its file, whose format lasts for good and is in the docs.

The file holds the names of the fields of every dataclass within the model, so none of those may be renamed.
"""

import json
from dataclasses import dataclass, field, replace

from snowsift.gwas.article import Article
from snowsift.gwas.catalog import Term
from snowsift.gwas.learning.studies import Studies
from snowsift.gwas.results import Extraction, Trait
from snowsift.gwas.samples.ranking import RankedSamples
from snowsift.gwas.samples.voting import EveryAncestry, VotedSamples
from snowsift.gwas.text import TokenizedArticle
from snowsift.gwas.traits import names
from snowsift.gwas.traits.ranking import RankedTraits
from snowsift.gwas.traits.voting import VotedTraits
from snowsift.learning.arrays import pack, unpack
from snowsift.learning.models import model_zip, serialization

KIND = "gwas"
FORMAT_VERSION = 1
_TRIAL = Article.of_title("Height in 900 Finnish adults")


@dataclass(frozen=True, eq=False)
class ArticleModel:
    """An ArticleModel extracts from an article's text. It holds no PubMed id, so it cannot look one up."""

    recipe: str
    traits: RankedTraits | VotedTraits
    samples: RankedSamples | VotedSamples | EveryAncestry | None
    """This is None when no samples were curated."""
    studies: Studies | None
    terms: dict[str, Term] = field(default_factory=dict)
    """These are the terms that the dictionary lacks: see `names.other_terms`."""

    def extract(self, article: Article) -> Extraction:
        text = TokenizedArticle(article)
        if not text.sentences:
            return Extraction(article.pmid, article.title, (), ())
        return Extraction(
            article.pmid,
            article.title,
            tuple(map(self._with_term, self.traits.extract(text))),
            self.samples.extract(text) if self.samples else (),
            self.studies.extract(text) if self.studies else None,
        )

    def _with_term(self, trait: Trait) -> Trait:
        term = self.terms.get(" ".join(names.key(trait.name)))
        return replace(trait, term=term.label, uri=term.uri) if term and not trait.uri else trait

    def term_of(self, name: str) -> Term | None:
        """Returns the ontology term that the curated tables gave a trait of this name."""
        source = self.traits.knowledge if isinstance(self.traits, RankedTraits) else self.traits.finder
        entry = source.dictionary.by_key.get(names.key(name))
        if entry and entry.uri:
            return Term(entry.uri, entry.label)
        return self.terms.get(" ".join(names.key(name)))

    def to_bytes(self) -> bytes:
        parts, arrays = serialization.dump(self)
        manifest = {"kind": KIND, "format_version": FORMAT_VERSION, **parts}
        text = json.dumps(manifest, separators=(",", ":"), allow_nan=False)
        return model_zip.archive({model_zip.MANIFEST: text.encode(), model_zip.WEIGHTS: pack(arrays)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "ArticleModel":
        with model_zip.opened(data) as archive:
            manifest = json.loads(archive.read(model_zip.MANIFEST))
            if manifest.get("kind") != KIND:
                raise ValueError("it is not a model for GWAS articles")
            if manifest["format_version"] != FORMAT_VERSION:
                raise model_zip.too_new(
                    f"has format version {manifest['format_version']}, not {FORMAT_VERSION}"
                )
            model = serialization.load(cls, manifest, unpack(archive.read(model_zip.WEIGHTS))[0])
            model_zip.typed(model.recipe, str)
            # Weights of the wrong shape fail here, and not on some later article.
            model.extract(_TRIAL)
        return model
