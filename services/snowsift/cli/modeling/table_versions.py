"""This module prints the versions of a curated table's model, and their figures."""

from collections.abc import Sequence

from snowsift.cli.output import Format, print_rows, say
from snowsift.presentation.rows import Row, moment, word
from snowsift.text.plurals import count
from snowsift.v1.table_pb2 import ColumnFigures, TableColumn
from snowsift.v1.training_pb2 import Model

_SHARES = ("accuracy", "f1", "macro_f1", "sure_share", "sure_accuracy")
_FIGURES = ("column", "kind", "rows", *_SHARES, "not_learned")
_BRIEF = ("version", "recipe", "promoted", "rows", "columns", "sure_share", "created")


def print_versions(models: Sequence[Model], form: Format) -> None:
    print_rows(
        map(_version_row, models), form, (*_BRIEF, "model", "deleted", "creator", "imported", "etag"), _BRIEF
    )


def print_figures(model: Model, form: Format) -> None:
    print_rows(
        (_figures_row(each) | {"version": model.version} for each in model.figures),
        form,
        (*_FIGURES, "version"),
        _FIGURES,
    )
    source = "where it was trained" if model.imported else f"on {count(model.row_count, 'row')}"
    say(
        f"Model {model.version}, cross-validated {source}: {_sure_share(model):.0%} of the cells can be "
        "accepted unseen, at 95% precision."
    )


def _sure_share(model: Model) -> float:
    learned = [each.sure_share for each in model.figures if not each.skip_reason]
    return sum(learned) / max(1, len(learned))


def _figures_row(figures: ColumnFigures) -> dict[str, object]:
    return {
        "column": figures.column,
        "kind": word(TableColumn.Kind, figures.kind).replace(" ", "_"),
        "rows": figures.row_count or None,
        **{name: None if figures.skip_reason else round(getattr(figures, name), 4) for name in _SHARES},
        **({} if figures.sure_share else {"sure_accuracy": None}),
        "not_learned": figures.skip_reason,
    }


def _version_row(model: Model) -> Row:
    return {
        **{
            name: getattr(model, name)
            for name in ("version", "recipe", "promoted", "creator", "imported", "etag")
        },
        "rows": model.row_count or None,
        "columns": sum(not each.skip_reason for each in model.figures),
        "sure_share": round(_sure_share(model), 4),
        "created": moment(model.create_time),
        "model": model.name,
        "deleted": model.deleted_count,
    }
