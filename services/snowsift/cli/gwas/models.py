"""This module defines `snowsift gwas train`, `list`, `export`, `import` and `delete`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm_if_in_use
from snowsift.cli.gwas import sending
from snowsift.cli.gwas.sending import ArticleReporter, ModelName
from snowsift.cli.modeling.models import FileToWrite, ModelFile, read_model_file
from snowsift.cli.output import Format, print_rows, say, write_file
from snowsift.cli.session import OutputFormat, Server, connect
from snowsift.client import GWAS_CORPUS, Client
from snowsift.presentation.rows import Row, moment
from snowsift.v1.gwas_pb2 import GwasModel

_BRIEF = ("name", "version", "recipe", "articles", "created")
_COLUMNS = (*_BRIEF, "model", "imported", "creator")


def train(
    name: ModelName,
    articles: Annotated[list[Path] | None, sending.ARTICLES] = None,
    studies: Annotated[list[Path] | None, sending.STUDIES] = None,
    ancestry: sending.Ancestry = None,
    trait_mappings: sending.Mappings = None,
    synonyms: sending.Synonyms = None,
    recipe: sending.Recipe = "default",
    use_entries: Annotated[
        bool, typer.Option("--use-entries", help="Learn from the training table, alone or with the files.")
    ] = False,
    form: OutputFormat = Format.TABLE,
    server: Server = "",
) -> None:
    """Train a new version of a model on articles and their curated rows. Earlier versions stay."""
    if not (articles and studies) and (articles or not use_entries):
        missing = "--studies" if articles else "--articles"
        raise typer.BadParameter("Give --articles with --studies, or --use-entries.", param_hint=missing)
    reporter = ArticleReporter()
    files = reporter.curated(articles or (), studies, ancestry, trait_mappings, synonyms)
    with connect(server, reporter.bars) as client:
        operation = client.start_gwas_training(
            name, files, recipe=recipe, use_entries=use_entries, sent=reporter.show_sent
        )
        print_model(reporter.wait(client, operation, GwasModel), form)
    say(f"Next: snowsift gwas extract {name} PATH...")
    reporter.exit()


def list_models(
    client: Client,
    name: Annotated[str, typer.Argument(help="List only this model's versions.")] = "",
    corpus: Annotated[
        str, typer.Option(help="The corpus whose models to list, if no model is named.")
    ] = GWAS_CORPUS,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the models' versions, oldest first."""
    if not print_rows(map(_row, client.gwas_models(name, corpus=corpus)), form, _COLUMNS, _BRIEF):
        say("There is no model yet. Train one with: snowsift gwas train")


def export(client: Client, name: ModelName, file: FileToWrite, version: sending.Version = None) -> None:
    """Write a model's file."""
    write_file(file, client.export_gwas_model(name, version))


def import_model(
    name: ModelName, file: ModelFile, form: OutputFormat = Format.TABLE, server: Server = ""
) -> None:
    """Add a model's file, as from another site, as the next version. It also mends a damaged one."""
    data = read_model_file(file)
    with connect(server) as client:
        print_model(client.import_gwas_model(name, data), form)


def delete(
    client: Client,
    name: ModelName,
    version: Annotated[
        int | None, typer.Option("--model", metavar="VERSION", min=1, help="Delete only this version.")
    ] = None,
    force: Force = False,
) -> None:
    """Delete a model with all its versions and their files, or one version. It asks about the one in use."""
    etag = client.gwas_model(name, version).etag
    confirm_if_in_use(partial(client.delete_gwas_model, name, version, etag=etag), force)
    say(f"Deleted version {version} of {name}." if version else f"Deleted {name}.")


def print_model(model: GwasModel, form: Format) -> None:
    print_rows([_row(model)], form, _COLUMNS, _BRIEF)


def _row(model: GwasModel) -> Row:
    return {
        "name": names.last(names.split_gwas_model(model.name)[0]),
        "version": model.version,
        "recipe": model.recipe,
        "articles": model.article_count or None,
        "created": moment(model.create_time),
        "model": model.name,
        "imported": model.imported,
        "creator": model.creator,
    }
