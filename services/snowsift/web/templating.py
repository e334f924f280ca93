"""This module renders the templates, and defines their functions. Everything that they print is escaped."""

import re
from collections.abc import Iterable
from typing import Any

from markupsafe import Markup, escape

from snowsift import names
from snowsift.corpus_access import reading
from snowsift.presentation import case_table, charts, figures, outcomes, rows
from snowsift.text import plurals
from snowsift.v1 import corpus_pb2, inference_pb2, snowball_pb2, table_pb2
from snowsift.web import urls

_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d) UTC")


def render(template: str, **values: Any) -> str:
    return _environment.get_template(template).render(values)


def marked(text: str, mentions: Iterable[Any]) -> Markup:
    """Returns the text, with each mention's `start` to `end` highlighted."""
    html, at = Markup(), 0
    for start, end in sorted((mention.start, mention.end) for mention in mentions):
        if end > (start := max(start, at)):
            html += Markup("{}<mark>{}</mark>").format(text[at:start], text[start:end])
            at = end
    return html + text[at:]


def timed(text: str) -> Markup:
    """Returns one of Snowsift's own sentences, with each time marked for the browser to show in its zone."""
    return Markup(_TIME.sub(r'<time datetime="\1T\2Z">\g<0></time>', str(escape(text))))


def tail(text: str, length: int) -> str:
    return text if len(text) <= length else f"… {text[-length:].partition(' ')[2]}"


_environment = charts.environment(__package__, "templates")
_environment.auto_reload = False
_environment.globals.update(
    count=plurals.count,
    link=urls.link,
    place=urls.place,
    marked=marked,
    context_flags=rows.context_flags,
    unread_in=reading.unread_in,
    holdings=outcomes.holdings,
    read_count=outcomes.read_count,
    Batch=snowball_pb2.Batch,
    Document=corpus_pb2.Document,
    Progress=snowball_pb2.ReviewProgress,
    corpus="",
    concept=None,
    curated=None,
)
_environment.filters.update(
    id=names.last,
    tail=tail,
    number="{:,}".format,
    score="{:.2f}".format,
    share="{:.0%}".format,
    probability=case_table.percentage,
    column_kind=lambda value: rows.word(table_pb2.TableColumn.Kind, value).replace(" ", "_"),
    when=lambda stamp: timed(figures.date(stamp)),
    timed=timed,
    verdict=lambda value: rows.word(snowball_pb2.Verdict, value),
    origin=lambda value: rows.word(snowball_pb2.Origin, value),
    aim=lambda value: rows.word(snowball_pb2.Aim, value),
    status=lambda value: rows.word(inference_pb2.Status, value),
)
