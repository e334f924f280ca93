"""This module defines `snowsift gwas entry`, which shows and corrects the training table as the page does."""

from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.gwas.extracting import described
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, OutputFormat, Server, connect
from snowsift.client import GWAS_CORPUS, Client, InvalidArgument
from snowsift.presentation.rows import Row, moment
from snowsift.v1.gwas_pb2 import GwasEntry

app = Commands(no_args_is_help=True, help="List, add, correct and delete the training table's articles.")

Pmid = Annotated[str, typer.Argument(metavar="PMID", help="The article's PubMed id.")]
Corpus = Annotated[str, typer.Option(help="The corpus whose training table it is.")]
Etag = Annotated[str, typer.Option(help="Refuse if the entry has changed since `entry list` gave this etag.")]
TRAITS = typer.Option("--trait", metavar="NAME", help="A trait, whose term is looked up. Repeat it for more.")
Samples = Annotated[
    list[str] | None,
    typer.Option("--sample", metavar="STAGE;ANCESTRY[;N[;COUNTRY...]]", help="A sample. Repeat it for more."),
]
_BRIEF = ("pmid", "traits", "terms", "samples", "updater")
_COLUMNS = (*_BRIEF, "uris", "title", "file", "updated", "etag")


@app.command("list")
def list_entries(client: Client, corpus: Corpus = GWAS_CORPUS, form: OutputFormat = Format.TABLE) -> None:
    """List the entries."""
    if not print_rows(map(_row, client.gwas_entries(corpus=corpus)), form, _COLUMNS, _BRIEF):
        say("The training table is empty. Add an article with: snowsift gwas entry add")


@app.command()
def add(
    article: Annotated[Path, typer.Argument(help="The article's file.")],
    traits: Annotated[list[str], TRAITS],
    samples: Samples = None,
    pmid: Annotated[
        str, typer.Option(help="The PubMed id. By default it comes from the article or its file's name.")
    ] = "",
    replace: Annotated[bool, typer.Option("--replace", help="Replace the entry that has this id.")] = False,
    etag: Etag = "",
    corpus: Corpus = GWAS_CORPUS,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Add an article with its traits and samples."""
    entry = GwasEntry(
        pmid=pmid, traits=[GwasEntry.Trait(name=name) for name in traits], samples=map(_sample, samples or ())
    )
    with connect(server) as client:
        added = client.add_gwas_entry(article, entry, corpus=corpus, replace=replace, etag=etag)
    print_rows([_row(added)], form, _COLUMNS, _BRIEF)


@app.command()
def correct(
    pmid: Pmid,
    traits: Annotated[list[str] | None, TRAITS] = None,
    samples: Samples = None,
    new_pmid: Annotated[str, typer.Option("--pmid", help="The right PubMed id.")] = "",
    etag: Etag = "",
    corpus: Corpus = GWAS_CORPUS,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Replace an entry's traits, its samples or its PubMed id. What is not given stays."""
    if not (traits or samples or new_pmid):
        raise typer.BadParameter("Give --trait, --sample or --pmid.")
    with connect(server) as client:
        stored = client.gwas_entry(pmid, corpus=corpus)
        # A name that stays keeps its term, or its terms.
        named = [
            trait
            for name in traits or ()
            for trait in [known for known in stored.traits if known.name == name]
            or [GwasEntry.Trait(name=name)]
        ]
        entry = GwasEntry(
            traits=named or stored.traits,
            samples=map(_sample, samples) if samples else stored.samples,
            etag=etag or stored.etag,
        )
        changed = client.update_gwas_entry(pmid, entry, corpus=corpus, new_pmid=new_pmid)
    print_rows([_row(changed)], form, _COLUMNS, _BRIEF)


@app.command()
def delete(
    client: Client, pmid: Pmid, etag: Etag = "", force: Force = False, corpus: Corpus = GWAS_CORPUS
) -> None:
    """Delete an entry and its article's text. Models that learned from it stay."""
    stored = client.gwas_entry(pmid, corpus=corpus)
    confirm(f"This deletes the entry {pmid}, which {stored.updater} saved from {stored.file}.", force)
    client.delete_gwas_entry(pmid, corpus=corpus, etag=etag or stored.etag)
    say(f"Deleted the entry {pmid}.")


def _sample(text: str) -> GwasEntry.Sample:
    stage, ancestry, size, *countries = (part.strip() for part in f"{text};;".split(";"))
    if size and not (size.isdecimal() and len(size) < 12):
        raise InvalidArgument(f"In the sample {text!r}, the number of individuals must be digits alone.")
    return GwasEntry.Sample(
        stage=stage, ancestry=ancestry, individual_count=int(size or 0), countries=filter(None, countries)
    )


def _row(entry: GwasEntry) -> Row:

    return {
        "pmid": entry.pmid,
        "traits": [trait.name for trait in entry.traits],
        "terms": [trait.term for trait in entry.traits],
        "samples": [f"{sample.stage}: {described(sample)}" for sample in entry.samples],
        "updater": entry.updater,
        "uris": [trait.uri for trait in entry.traits],
        "title": entry.title,
        "file": entry.file,
        "updated": moment(entry.update_time),
        "etag": entry.etag,
    }
