"""Learning curated tables: five-fold figures, the learning curve, wrong cells, and time and memory.

Each part can be run alone, as in `python -m benchmarks.tables DATA accuracy pathology`.
"""

import random
import re
import resource
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import table_sets
from benchmarks.common import print_table, records, timed
from benchmarks.table_sets import FOLDS, Scores, TableSet, as_row, fold_of, scored_values
from snowsift.curation.columns import recognize
from snowsift.curation.model import TableModel
from snowsift.curation.records import Cell
from snowsift.curation.training import Training, train

WRONG_SHARE = 0.1
_UNTUNED = range(2, FOLDS)
"""Settings were chosen by looking at the errors in the other folds."""


class Trial(NamedTuple):
    held: TableSet
    filled: list[dict[str, Cell]]
    contradictions: set[tuple[int, int, str]]
    """Each is a fold, a row of those that its model learned from, and a column."""

    def scores(self) -> Scores:
        return table_sets.score(self.held.headings, self.held.rows, list(map(as_row, self.filled)))

    def untuned(self) -> "Trial":
        kept = [at for at, key in enumerate(self.held.keys) if fold_of(key) in _UNTUNED]
        return self._replace(held=self.held.take(kept), filled=[self.filled[at] for at in kept])

    def sure(self, *, with_values: bool = False) -> str:
        """Returns the share of the cells that are sure, and how many of those are right."""
        cells = [
            (cells[name], scored_values(as_row(cells)[name]) == scored_values(row[name]))
            for row, cells in zip(self.held.rows, self.filled, strict=True)
            for name in cells.keys() & self.held.headings
            if not (with_values and (cells[name].is_negative or cells[name].abstains))
        ]
        right = [is_right for cell, is_right in cells if cell.is_sure]
        count = len(cells) if with_values else len(self.filled) * len(self.held.headings)
        return f"{len(right) / count:.0%}, {fmean(right):.1%} right" if right else "none"


def run(data: Path) -> None:
    for name in table_sets.NAMES:
        table_sets.load(data, name, fresh=True)
    for part in PARTS.values():
        part(data, table_sets.NAMES)


def trial(
    table: TableSet,
    recipe: str = "default",
    change: Callable[[TableSet], TableSet] = lambda own: own,
    folds: Sequence[int] = _UNTUNED,
) -> Trial:
    """Fills each of the folds with a stored model of the others, whose rows first go through `change`."""
    filled: dict[str, dict[str, Cell]] = {}
    contradictions = set()
    for fold in folds:
        rest, held = table.split(fold)
        training = _learn(change(rest), recipe)
        model = TableModel.from_bytes(training.model.to_bytes())
        filled.update(zip(held.keys, model.fill(held.records), strict=True))
        contradictions |= {(fold, each.row, each.column) for each in training.contradictions}
    held = table.take(at for at, key in enumerate(table.keys) if key in filled)
    return Trial(held, [filled[key] for key in held.keys], contradictions)


def accuracy(data: Path, names: Sequence[str]) -> None:
    for name in names:
        whole = _whole(data, name)
        peer = {} if name == "nda" else _measures(name, _svm(whole.held))
        labelled = _labelled(data) if name == "contracts" else None
        columns: list[dict[str, object]] = []
        for each in (whole, whole.untuned()):
            scores = each.scores()
            own: dict[str, object] = {**_measures(name, scores)}
            if name == "nda":
                own |= {heading: score.f1 for heading, score in scores.columns.items()}
            if labelled:
                own["Evidence"] = _evidence(each, labelled, True)
                own['Evidence, with a missed "Yes" as wrong'] = _evidence(each, labelled, False)
            own["Sure cells"] = each.sure()
            own["Sure, of the cells with a value"] = each.sure(with_values=True)
            columns.append(own)
        rows = ([key, *(own[key] for own in columns), peer.get(key, "")] for key in columns[0])
        print_table([name, "Five folds", "Folds 2 to 4", "TF-IDF SVM"], rows)


def wrong_cells(data: Path, names: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for name in names:
            table, wrong = _smaller(data, name), set()
            for fold in _UNTUNED:
                rest = table.split(fold)[0]
                pairs = enumerate(zip(rest.rows, _spoiled(rest).rows, strict=True))
                wrong |= {(fold, at, key) for at, (old, new) in pairs for key in old if old[key] != new[key]}
            for recipe in ("default", "no-committee"):
                result = trial(table, recipe, _spoiled)
                found, listed = len(result.contradictions & wrong), max(1, len(result.contradictions))
                yield [name, recipe, _summary(name, result), found / len(wrong), found / listed]

    print_table(
        ["Set", "Recipe", "Figures", "Wrong cells that are listed", "Listed cells that are wrong"], rows()
    )


def curve(data: Path, names: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for name in names:
            table = _smaller(data, name)
            results = {str(size): trial(table, change=partial(_sample, size=size)) for size in (50, 200)}
            # Columns are learned apart, so the fits of `accuracy` serve for some of them too.
            whole = _whole(data, name).untuned()
            results["All"] = whole._replace(held=replace(whole.held, headings=table.headings))
            yield from ([name, size, _summary(name, own), own.sure()] for size, own in results.items())

    print_table(["Set", "Rows", "Figures", "Sure cells"], rows())


def paper(data: Path, names: Sequence[str]) -> None:
    results = ((name, trial(_smaller(data, name), "paper")) for name in names)
    rows = ([name, _summary(name, own), own.sure()] for name, own in results)
    print_table(["Set", "Figures of `paper`", "Sure cells"], rows)


def cost(data: Path, names: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for name in names:
            for step in (2, 1):
                with ProcessPoolExecutor(1, get_context("spawn")) as child:
                    yield [name, *child.submit(_cost, data, name, step).result()]

    print_table(["Set", "Rows", "Seconds", "Peak memory, MB", "Model, MB"], rows())


PARTS = {part.__name__: part for part in (accuracy, wrong_cells, curve, paper, cost)}


@cache
def _whole(data: Path, name: str) -> Trial:
    return trial(table_sets.load(data, name), folds=range(FOLDS))


def _smaller(data: Path, name: str) -> TableSet:
    """Returns a set for the lesser parts, which take every third column of the contracts."""
    table = table_sets.load(data, name)
    return replace(table, headings=table.headings[::3]) if name == "contracts" else table


def _learn(table: TableSet, recipe: str) -> Training:
    return train(recognize(table.headings, table.rows, table.records), table.rows, table.records, recipe)


def _cost(data: Path, name: str, step: int) -> tuple[int, int, int, str]:
    table = table_sets.load(data, name)
    table = table.take(range(0, len(table.keys), step))
    training, seconds = timed(_learn, table, "default")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (
        2**20 if sys.platform == "darwin" else 2**10
    )
    return len(table.keys), round(seconds), peak, f"{len(training.model.to_bytes()) / 2**20:.1f}"


def _measures(name: str, scores: Scores) -> dict[str, float]:
    if name == "pathology":
        return {
            "T stage, macro F1": scores.columns["t_stage"].macro_f1,
            "Cancer type, F1": scores.columns["cancer_type"].f1,
        }
    return {"F1 over all values": scores.f1} if name == "nda" else {'Mean F1 of "Yes"': scores.mean_f1}


def _summary(name: str, result: Trial) -> str:
    return "; ".join(f"{measure} {value:.3f}" for measure, value in _measures(name, result.scores()).items())


def _sample(table: TableSet, size: int) -> TableSet:
    return table.take(sorted(random.Random(0).sample(range(len(table.keys)), min(size, len(table.keys)))))


def _spoiled(table: TableSet) -> TableSet:
    """Gives a tenth of each column's cells the differing value of some other row."""
    chance, rows = random.Random(0), [dict(row) for row in table.rows]
    for name in table.headings:
        for row in chance.sample(rows, round(WRONG_SHARE * len(rows))):
            row[name] = chance.choice(
                [other[name] for other in table.rows if other[name] != row[name]] or [row[name]]
            )
    return replace(table, rows=list(rows))


def _svm(table: TableSet) -> Scores:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.svm import LinearSVC

    texts = (
        " ".join(sentence.text for document in record for sentence in document) for record in table.records
    )
    counts = CountVectorizer(ngram_range=(1, 2), min_df=3).fit_transform(texts)
    filled: list[dict[str, str]] = [{} for _ in table.keys]
    for fold in range(FOLDS):
        rest, held = (
            [at for at, key in enumerate(table.keys) if (fold_of(key) == fold) == own]
            for own in (False, True)
        )
        matrix = TfidfTransformer(sublinear_tf=True).fit(counts[rest]).transform(counts)
        for name in table.headings:
            model = LinearSVC(class_weight="balanced", tol=0.01, random_state=0)
            model.fit(matrix[rest], [table.rows[at][name] for at in rest])
            for at, value in zip(held, model.predict(matrix[held]), strict=True):
                filled[at][name] = value
    return table_sets.score(table.headings, table.rows, filled)


def _labelled(data: Path) -> dict[tuple[str, str], set[tuple[str, ...]]]:
    found = defaultdict(set)
    for sentence in records(data / "concepts" / "cuad" / "sentences.jsonl.gz"):
        for label in sentence["labels"]:
            found[sentence["doc"], label] |= _runs(sentence["text"])
    return found


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", text.lower())
    return {tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3))}


def _evidence(
    result: Trial, labelled: dict[tuple[str, str], set[tuple[str, ...]]], with_missed: bool
) -> float:
    """Returns the share of all true "Yes" cells whose passage for "Yes" is a labelled sentence.

    CUAD's sentences end elsewhere than ours, so a passage counts if they hold 80% of its runs of four words.
    A cell that the model missed has that passage among its alternatives.
    """
    hits = []
    for key, row, record, cells in zip(
        result.held.keys, result.held.rows, result.held.records, result.filled, strict=True
    ):
        for name in (name for name in row if row[name] == "Yes"):
            cell = cells.get(name, Cell())
            values = cell.values + (cell.alternatives if with_missed else ())
            place = next((value.place for value in values if value.text == "Yes"), None)
            runs = _runs(record[place.document][place.sentence].text) if place else set()
            hits.append(len(runs & labelled[key, name]) > 0.8 * len(runs))
    return fmean(hits)


if __name__ == "__main__":
    PARTS[sys.argv[2]](Path(sys.argv[1]), sys.argv[3:] or table_sets.NAMES)
