"""JATS, which PubMed Central calls NXML."""

from collections.abc import Iterable, Iterator

from snowsift.gwas.article import Article, Section
from snowsift.gwas.reading import ids, markup
from snowsift.gwas.reading.draft import Draft
from snowsift.gwas.reading.markup import Element, tag, text

_BACK_MATTER = {"ack", "fn-group", "fn", "glossary", "bio", "supplementary-material"}
_LEFT_OUT = {"ref-list", "label", "title", "object-id", "disp-formula", "sec-meta", "permissions"}
_SIDE_ABSTRACTS = {"graphical", "teaser", "toc", "web-summary", "precis"}


def articles(root: Element) -> list[Element]:
    """The root itself, or those in a pmc-articleset or another wrapper."""
    return [each for each in root.iter("{*}article") if each.find("{*}front") is not None or each is root]


def read(article: Element) -> Article:
    draft = Draft()
    for meta in article.iterfind("{*}front/{*}article-meta"):
        draft.placed(Section.TITLE, text(meta.find("{*}title-group/{*}article-title")))
        for abstract in meta.iterfind("{*}abstract"):
            aside = abstract.get("abstract-type") in _SIDE_ABSTRACTS
            _walk(abstract, draft, 0, Section.OTHER if aside else Section.ABSTRACT)
    for part in article.iterchildren("{*}body", "{*}back", "{*}floats-group", "{*}floats-wrap"):
        if tag(part) != "body":
            draft.end_body()
        _walk(part, draft, 0)
    found = (
        text(each) for each in article.iterfind("{*}front/{*}article-meta/{*}article-id[@pub-id-type='pmid']")
    )
    return draft.article(ids.first(found))


def _walk(
    parent: Iterable[Element], draft: Draft, depth: int, fixed: Section | None = None, heading: str = ""
) -> None:
    """`fixed` is the section of a part that stands outside the body's outline."""
    for element in parent:
        name = tag(element)
        if name == "fig":
            draft.figure(_caption(element))
        elif name == "table-wrap":
            notes = element.iterfind("{*}table-wrap-foot//{*}p")
            draft.table(_caption(element), map(markup.grid, element.iter("{*}table")), map(text, notes))
        elif name in ("p", "def-item"):
            if fixed:
                draft.placed(fixed, text(element), heading)
            else:
                draft.paragraph(text(element))
            _walk_floats(element, draft, depth, fixed, heading)
        elif name and name not in _LEFT_OUT:
            title = text(element.find("{*}title")) or text(element.find("{*}caption/{*}title"))
            own = fixed or (Section.OTHER if name in _BACK_MATTER else None)
            if name in ("sec", "app", "notes") and not own:
                draft.heading(title, nested=depth > 0)
            _walk(element, draft, depth + (name == "sec" and bool(title)), own, title or heading)


def _walk_floats(parent: Element, draft: Draft, depth: int, fixed: Section | None, heading: str) -> None:
    """A paragraph can hold the figures and tables that it cites."""
    for element in parent:
        if tag(element) in markup.FLOATS:
            _walk([element], draft, depth, fixed, heading)
        elif len(element):
            _walk_floats(element, draft, depth, fixed, heading)


def _caption(element: Element) -> Iterator[str]:
    return map(text, element.iterfind("{*}caption/*"))
