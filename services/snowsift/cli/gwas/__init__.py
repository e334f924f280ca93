"""This package defines `snowsift gwas`."""

from snowsift.cli.gwas import curating, demo, entries, extracting, models
from snowsift.cli.session import Commands

app = Commands(no_args_is_help=True, help="Extract traits and samples from GWAS articles, as curators do.")
app.command()(models.train)
app.command()(extracting.extract)
app.command()(curating.label)
app.command()(curating.evaluate)
app.command()(curating.check)
app.command("list")(models.list_models)
app.command()(models.export)
app.command("import")(models.import_model)
app.command()(models.delete)
app.add_typer(entries.app, name="entry")
app.command()(demo.demo)
