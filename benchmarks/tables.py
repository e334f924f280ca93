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
_TUNED_ON = 2
"""Settings were chosen with the folds below this one held out."""

Filled = list[dict[str, Cell]]


class Trial(NamedTuple):
    held: TableSet
    filled: Filled
    trainings: list[Training]
    seconds: float

    def scores(self) -> Scores:
        return table_sets.score(self.held.headings, self.held.rows, list(map(as_row, self.filled)))

    def untuned(self) -> "Trial":
        kept = [at for at, key in enumerate(self.held.keys) if fold_of(key) >= _TUNED_ON]
        return self._replace(held=self.held.take(kept), filled=[self.filled[at] for at in kept])

    def sure(self, *, with_values: bool = False) -> str:
        """Returns the share of the cells that are sure, and how many of those are right."""
        cells = [
            (cell, scored_values(as_row(cells)[name]) == scored_values(row[name]))
            for row, cells in zip(self.held.rows, self.filled, strict=True)
            for name, cell in cells.items()
            if not (with_values and (cell.is_negative or cell.abstains))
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
    table: TableSet, recipe: str = "default", change: Callable[[TableSet], TableSet] = lambda own: own
) -> Trial:
    """Fills each fold with a stored model of the others, whose rows first go through `change`."""
    filled: dict[str, dict[str, Cell]] = {}
    trainings, times = [], []
    for fold in range(FOLDS):
        rest, held = table.split(fold)
        training, seconds = timed(_learn, change(rest), recipe)
        filled.update(
            zip(held.keys, TableModel.from_bytes(training.model.to_bytes()).fill(held.records), strict=True)
        )
        trainings.append(training)
        times.append(seconds)
    return Trial(table, [filled[key] for key in table.keys], trainings, fmean(times))


def accuracy(data: Path, names: Sequence[str], recipe: str = "default") -> None:
    for name in names:
        table = table_sets.load(data, name)
        whole, peer = trial(table, recipe), None if name == "nda" else _svm(table)
        trials = whole, whole.untuned()
        measures = [_measures(name, each.scores()) for each in trials]
        rows: list[list[object]] = [
            [measure, *(own[measure] for own in measures), _measures(name, peer)[measure] if peer else ""]
            for measure in measures[0]
        ]
        if name == "contracts":
            labelled = _labelled(data)
            rows.append(["Evidence", *(_evidence(each, labelled, True) for each in trials), ""])
            rows.append(
                [
                    'Evidence, with a missed "Yes" as wrong',
                    *(_evidence(each, labelled, False) for each in trials),
                    "",
                ]
            )
        rows.append(["Sure cells", *(each.sure() for each in trials), ""])
        rows.append(
            ["Sure, of the cells with a value", *(each.sure(with_values=True) for each in trials), ""]
        )
        rows.append(
            ["Columns skipped, in all folds", sum(len(each.skipped) for each in whole.trainings), "", ""]
        )
        rows.append(["Seconds to train a fold", round(whole.seconds), "", ""])
        print_table([f"{name}, `{recipe}`", "Five folds", "Folds 2 to 4", "TF-IDF SVM"], rows)


def paper(data: Path, names: Sequence[str]) -> None:
    accuracy(data, names, "paper")


def curve(data: Path, names: Sequence[str], sizes: Sequence[int] = (50, 200)) -> None:
    """Measures training on a few rows. The curve ends with the figures of `accuracy`, for all rows."""

    def rows() -> Iterator[list[object]]:
        for name in names:
            table = table_sets.load(data, name)
            for size in sizes:
                result = trial(table, change=lambda own, size=size: _sample(own, size))
                yield [name, size, _summary(name, result.scores()), result.sure()]

    print_table(["Set", "Rows", "Figures", "Sure cells"], rows())


def wrong_cells(data: Path, names: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for name in names:
            table = table_sets.load(data, name)
            for recipe in ("default", "no-committee"):
                result, listed, wrong = trial(table, recipe, _spoiled), set(), set()
                for fold, training in enumerate(result.trainings):
                    rest = table.split(fold)[0]
                    pairs = enumerate(zip(rest.rows, _spoiled(rest).rows, strict=True))
                    wrong |= {
                        (fold, at, key) for at, (old, new) in pairs for key in old if old[key] != new[key]
                    }
                    listed |= {(fold, each.row, each.column) for each in training.contradictions}
                found = len(listed & wrong)
                yield [
                    name,
                    recipe,
                    _summary(name, result.scores()),
                    found / len(wrong),
                    found / max(1, len(listed)),
                ]

    print_table(
        ["Set", "Recipe", "Figures", "Wrong cells that are listed", "Listed cells that are wrong"], rows()
    )


def cost(data: Path, names: Sequence[str]) -> None:
    def rows() -> Iterator[list[object]]:
        for name in names:
            for step in (2, 1):
                with ProcessPoolExecutor(1, get_context("spawn")) as child:
                    yield [name, *child.submit(_cost, data, name, step).result()]

    print_table(["Set", "Rows", "Seconds", "Peak memory, MB", "Model, MB"], rows())


PARTS = {part.__name__: part for part in (accuracy, paper, curve, wrong_cells, cost)}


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


def _summary(name: str, scores: Scores) -> str:
    return "; ".join(f"{measure} {value:.3f}" for measure, value in _measures(name, scores).items())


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
