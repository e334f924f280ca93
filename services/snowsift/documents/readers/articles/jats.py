"""This module reads JATS, which PubMed Central calls NXML."""

from collections.abc import Iterable, Iterator

from snowsift.documents.model import ParsedDocument, Section
from snowsift.documents.readers.articles import markup
from snowsift.documents.readers.articles.builder import ArticleBuilder
from snowsift.documents.readers.articles.markup import Element, tag, text

_BACK_MATTER = {"ack", "fn-group", "fn", "glossary", "bio", "supplementary-material"}
_LEFT_OUT = {"ref-list", "label", "title", "object-id", "disp-formula", "sec-meta", "permissions"}
_SIDE_ABSTRACTS = {"graphical", "teaser", "toc", "web-summary", "precis"}


def articles(root: Element) -> list[Element]:
    """Returns the root itself, or the articles in a pmc-articleset or another wrapper."""
    return [each for each in root.iter("{*}article") if each.find("{*}front") is not None or each is root]


def read(article: Element) -> ParsedDocument:
    builder = ArticleBuilder()
    for meta in article.iterfind("{*}front/{*}article-meta"):
        builder.placed(Section.TITLE, text(meta.find("{*}title-group/{*}article-title")))
        for abstract in meta.iterfind("{*}abstract"):
            aside = abstract.get("abstract-type") in _SIDE_ABSTRACTS
            _walk(abstract, builder, 0, Section.OTHER if aside else Section.ABSTRACT)
    for part in article.iterchildren("{*}body", "{*}back", "{*}floats-group", "{*}floats-wrap"):
        if tag(part) != "body":
            builder.end_body()
        _walk(part, builder, 0)
    ids = article.findall("{*}front/{*}article-meta/{*}article-id")
    # The keys are those that BioC uses. Of two ids of one type, the first counts.
    return builder.document({f"article-id_{id_.get('pub-id-type')}": text(id_) for id_ in reversed(ids)})


def _walk(
    parent: Iterable[Element],
    builder: ArticleBuilder,
    depth: int,
    fixed: Section | None = None,
    heading: str = "",
) -> None:
    """Adds the elements' text. `fixed` is the section of a part that stands outside the body's outline."""
    for element in parent:
        name = tag(element)
        if name == "fig":
            builder.figure(_caption(element))
        elif name == "table-wrap":
            notes = element.iterfind("{*}table-wrap-foot//{*}p")
            builder.table(_caption(element), map(markup.grid, element.iter("{*}table")), map(text, notes))
        elif name in ("p", "def-item"):
            if fixed:
                builder.placed(fixed, text(element), heading)
            else:
                builder.paragraph(text(element))
            _walk(_floats(element), builder, depth, fixed, heading)
        elif name and name not in _LEFT_OUT:
            title = text(element.find("{*}title")) or text(element.find("{*}caption/{*}title"))
            own = fixed or (Section.OTHER if name in _BACK_MATTER else None)
            if name in ("sec", "app", "notes") and not own:
                builder.heading(title, nested=depth > 0)
            _walk(element, builder, depth + (name == "sec" and bool(title)), own, title or heading)


def _floats(parent: Element) -> Iterator[Element]:
    """Yields the figures and tables that a paragraph holds."""
    for element in parent:
        yield from [element] if tag(element) in markup.FLOATS else _floats(element)


def _caption(element: Element) -> Iterator[str]:
    return map(text, element.iterfind("{*}caption/*"))
