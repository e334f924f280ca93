"""This module defines `snowsift search` and `snowsift sections`."""

import math
from typing import Annotated

import typer

from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import CorpusName, OutputFormat
from snowsift.client import Client
from snowsift.presentation.rows import PLACE, context_flags, place
from snowsift.text.outline import section_key
from snowsift.text.plurals import count

Sections = Annotated[
    list[str] | None,
    typer.Option(
        "--section",
        metavar="HEADING",
        help="Keep only the sentences under this heading, in any letter case. It can be repeated.",
    ),
]
PageNumber = Annotated[
    int, typer.Option("--page", min=1, max=10_000, help="Which page of --limit rows to print.")
]


def search(
    client: Client,
    corpus: CorpusName,
    phrase: Annotated[str, typer.Argument(metavar="PHRASE", help="The words that must stand together.")],
    affirmed: Annotated[
        bool,
        typer.Option(
            "--affirmed", help="Leave out negated, past and hypothetical mentions, and those about others."
        ),
    ] = False,
    section: Sections = None,
    limit: Annotated[int, typer.Option(min=1, help="The most sentences to print.")] = 20,
    page_number: PageNumber = 1,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Find the sentences that hold a phrase, in any of its words' forms."""
    wanted, end = section or (), limit * page_number
    first = page = client.search_page(
        corpus, phrase, affirmed_only=affirmed, sections=wanted, size=min(end, 500)
    )
    hits = list(page.hits)
    while (token := page.next_page_token) and len(hits) < end:
        size = min(end - len(hits), 500)
        page = client.search_page(
            corpus, phrase, affirmed_only=affirmed, sections=wanted, size=size, token=token
        )
        hits += page.hits
    rows = (
        {**place(hit.occurrence), "score": hit.score, "context": ", ".join(context_flags(hit))}
        for hit in hits[end - limit :]
    )
    columns = (*PLACE, "score", "context", "sentence_id", "section", "index")
    print_rows(rows, form, columns, ("document", "page", "section", "text", "context"))
    if not hits and first.total_size and (affirmed or wanted):
        say(f"The phrase is in {count(first.total_size, 'sentence')}, and none passes the filter.")
    elif not hits:
        say("No sentence holds this phrase.")
    elif len(hits) <= end - limit:
        say(f"The last page is {math.ceil(len(hits) / limit)}.")
    if first.longer_words:
        say(f"A search matches whole words. These hold yours: {', '.join(first.longer_words)}")
    if page.next_page_token:
        shown = f"hits {end - limit + 1} to {end}" if page_number > 1 else f"the best {limit}"
        say(f"These are {shown}. For more, raise --limit or add --page {page_number + 1}.")
    elif page.incomplete:
        warn("Only the best 10,000 matches were looked at. Add a word to narrow them.")
    warn_of_unknown(client, corpus, section)


def sections(client: Client, corpus: CorpusName, form: OutputFormat = Format.TABLE) -> None:
    """List the headings that a corpus's sentences stand under, the commonest first."""
    rows = (
        {"section": each.heading, "documents": each.document_count, "sentences": each.sentence_count}
        for each in client.sections(corpus)
    )
    if not print_rows(rows, form, ("section", "documents", "sentences")):
        say("No sentence stands under a heading.")


def warn_of_unknown(client: Client, corpus: str, wanted: list[str] | None) -> None:
    known = {section_key(each.heading) for each in client.sections(corpus)} if wanted else set()
    for name in wanted or ():
        if section_key(name) not in known | {""}:
            warn(f"The corpus has no section {name!r}. To see which it has: snowsift sections CORPUS")
