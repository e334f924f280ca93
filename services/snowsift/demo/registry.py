"""This module writes fictional pathology reports from templates, and their registry. No patient is real."""

import csv
import random
import tomllib
from dataclasses import dataclass
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

from snowsift.demo.letters import draw_page, save_scan

CURATED, UNCURATED, NEW = 80, 8, 4
HEADINGS = ("Report", "No.", "Collected", "Site", "Size (cm)", "T stage", "Vascular invasion")
SLIPS = {11: "Size (cm)", 29: "Site", 46: "Collected"}
"""These mistakes are planted. Each of these rows has, in that column, the value of another report."""
_WORDING = tomllib.loads(files(__package__).joinpath("registry.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class FictionalReport:
    laboratory: str
    text: str
    row: dict[str, str]


def write(folder: Path) -> dict[str, dict[str, str]]:
    """Writes reports/, new/ and registry.csv, and returns each report's true row by its key.

    The last reports in reports/ have no row in the registry, and two of them are scans.
    """
    reports = [report(number) for number in range(CURATED + UNCURATED + NEW)]
    for number, each in enumerate(reports):
        path = folder / ("reports" if number < CURATED + UNCURATED else "new") / f"{each.row['Report']}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        if CURATED + UNCURATED - 2 <= number < CURATED + UNCURATED:
            save_scan(path.with_suffix(".pdf"), [draw_page(each.text, header=each.laboratory)])
        else:
            path.write_text(f"{each.laboratory}\n\n{each.text}\n", encoding="utf-8")
    rows = [dict(each.row) for each in reports[:CURATED]]
    for number, column in SLIPS.items():
        rows[number][column] = next(row[column] for row in rows if row[column] != rows[number][column])
    # The report of this row was never filed.
    rows.append(report(len(reports)).row | {"No.": str(CURATED + 1)})
    with (folder / "registry.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, HEADINGS)
        writer.writeheader()
        writer.writerows(rows)
    return {each.row["Report"]: each.row for each in reports}


def report(number: int) -> FictionalReport:
    rng, laboratories = random.Random(number), _WORDING["laboratories"]
    # The last laboratory has sent no report that the registry holds, so its wording is new to the model.
    is_unknown = number >= CURATED and number % 2
    laboratory = laboratories[-1] if is_unknown else rng.choice(laboratories[:-1])
    site, stage, is_invasive = rng.choice(_WORDING["sites"]), rng.randint(1, 3), rng.random() < 0.4
    size = rng.randint(20 * stage - 14, 20 * stage) / 10
    collected, key = (
        date(2024, 1, 8) + timedelta(days=4 * number + rng.randrange(4)),
        f"S24-{101 + number:04}",
    )
    text = laboratory["text"].format(
        key=key,
        collected=collected,
        reported=collected + timedelta(days=rng.randint(2, 9)),
        born=date(1940, 1, 1) + timedelta(days=rng.randrange(15000)),
        history=rng.choice(_WORDING["histories"]),
        specimen=rng.choice(site["specimens"]),
        tumour=rng.choice(site["tumours"]),
        size=size,
        length=size + rng.randint(25, 90) / 10,
        margin=rng.randint(2, 25) / 10,
        stage=f"T{stage}{rng.choice(['', '', 'a', 'b'])}",
        nodes=rng.randint(3, 18),
        invasion=rng.choice(laboratory["invasion" if is_invasive else "no_invasion"]),
    )
    cells = (key, number + 1, collected, site["name"], size, f"T{stage}", "Yes" if is_invasive else "No")
    return FictionalReport(
        laboratory["name"], text.strip(), dict(zip(HEADINGS, map(str, cells), strict=True))
    )
