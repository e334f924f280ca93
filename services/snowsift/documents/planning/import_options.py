"""This module defines the options of an import, which the command line and the web page share."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.planning.import_plan import PlanOptions
from snowsift.errors import InvalidArgument


class ImportOptions(BaseModel):
    """Each field is an option of `snowsift ingest`. `--replace` is left out, since it is never saved."""

    model_config = ConfigDict(frozen=True)

    manifest: str = ""
    """This is the path of the table of details, or on the web page its name."""
    pattern: str = ""
    folder_is_case: bool = False
    case_depth: Annotated[int, Field(ge=0)] | None = None
    date_format: str = ""
    text_column: str = ""
    id_column: str = ""
    case_column: str = ""
    type_column: str = ""
    date_column: str = ""
    line_column: str = ""
    encoding: str = ""
    prefix: str = ""
    keep_both: bool = False
    keep_all: bool = False
    hold_out: bool = False

    @property
    def tables(self) -> TableOptions:
        return TableOptions(**{field.name: getattr(self, field.name) for field in fields(TableOptions)})

    def for_plan(self, manifest: Path | None, is_preview: bool) -> PlanOptions:
        """Returns the options that decide ids and details, with the table of details at `manifest`."""
        return PlanOptions(
            self.tables, self.prefix, self.pattern, manifest, self.folder_is_case, self.case_depth, is_preview
        )

    def as_text(self) -> dict[str, str]:
        """Returns the options that are set, as an `ImportProblem` keeps them."""
        given = self.model_dump(exclude_defaults=True)
        return {name: "true" if value is True else str(value) for name, value in given.items()}

    @classmethod
    def from_text(cls, options: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate(dict(options))
        except ValidationError:
            raise InvalidArgument("The import's options cannot be read.") from None
