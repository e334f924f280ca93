"""This module defines `snowsift gwas demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.demo import own_store, step
from snowsift.cli.gwas import curating, extracting, models
from snowsift.cli.gwas.sending import ArticleReporter
from snowsift.cli.output import Bars, Format
from snowsift.cli.session import connect, own_command
from snowsift.v1.gwas_pb2 import GwasModel

MODEL = "demo"
_TABLES = ("studies.tsv", "ancestry.tsv", "trait_mappings.tsv", "synonyms.tsv")


def demo(
    folder: Annotated[
        Path, typer.Argument(help="The folder for the demo's articles, tables and store.")
    ] = Path("snowsift-gwas-demo"),
) -> None:
    """Check, train and extract on fictional articles."""
    from snowsift.demo import gwas

    print("The articles and their rows are fictional, and were made from templates for this demo.")
    print("It shows how the parts work together. No accuracy figure comes from it.")
    # The data gets a folder of its own, since a curator's tables have the same names.
    data, home, bars = folder / "fictional", folder.absolute() / "home", Bars()
    gwas.write(data)
    (folder / "extracted").mkdir(exist_ok=True)
    files = ArticleReporter().curated([data / "articles"], *([data / name] for name in _TABLES))
    with connect("", bars, own_store(home)) as client:
        step("1. Checking the curated rows against the text. One row is wrong on purpose")
        curating.check_rows(client, files, Format.TABLE, ArticleReporter(bars))
        step("2. Training on the articles and their rows. No text is annotated")
        reporter = ArticleReporter(bars)
        training = client.start_gwas_training(MODEL, files, recipe="default", sent=reporter.show_sent)
        models.print_model(reporter.wait(client, training, GwasModel), Format.TABLE)
        step("3. Extracting from new articles, and writing their rows in the Catalog's columns")
        new = ArticleReporter().files([data / "new"])
        extracting.extract_from(
            client, MODEL, None, new, folder / "extracted", Format.TABLE, ArticleReporter(bars)
        )
    command = own_command()
    print(f"""
To see each value's confidence and passages:

  SNOWSIFT_HOME={shlex.quote(str(home))} {command} gwas extract {MODEL} {shlex.quote(str(data / "new"))}

To do the same on your own articles, with the Catalog's downloads:

  {command} gwas check --articles articles/ --studies studies.tsv --ancestry ancestry.tsv
  {command} gwas train mine --articles articles/ --studies studies.tsv --ancestry ancestry.tsv
  {command} gwas extract mine new-articles/ --tables extracted/ --format table
  {command} gwas evaluate --articles articles/ --studies studies.tsv --ancestry ancestry.tsv""")
