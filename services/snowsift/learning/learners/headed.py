"""The `default` learner is the linear one, with keywords, sections, headings and neighbouring words.

Questions are picked with the linear learner and keywords alone, which is quick enough to refit each batch.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from snowsift.learning.arrays import Array, Indices, sigmoid
from snowsift.learning.features import headings
from snowsift.learning.features.surroundings import knot_shares
from snowsift.learning.features.terms import BUCKETS, count_terms
from snowsift.learning.learners import keywords, linear
from snowsift.learning.learners.base import POSITIVE, Fit, Learner, TrainingSet, TrialInputs
from snowsift.learning.models.headed import HeadedScorer
from snowsift.learning.models.scorers import by_bucket
from snowsift.learning.pool import Pool
from snowsift.learning.review_state import LabelledRows

WINDOW_WORDS_SCALE = 1
HEADING_SCALE = 0.4
SECTION_SCALE = 0.4
FLAG_SCALE = 0.7
LENGTH_SCALE = 0.4
LENGTH_KNOTS = 6


class HeadedLearner(Learner):
    takes_weak_examples = True
    calibration = "refit"

    def select(self, pool: Pool, answers: LabelledRows) -> TrainingSet:
        examples, places = linear.gather(pool, answers, *answers.places())
        documents, sections = pool.documents(places), pool.sections(places)
        words = pool.words()
        above = headings.heading_places(words, pool.layout().before)[places]
        idf = headings.heading_idf(pool.idf)
        heading_terms = _shared_terms(
            pool.features(pool.rows_at(above.clip(0))).terms.tfidf(idf), documents, above >= 0
        )
        around = sparse.diags(examples.arrays["reliance"]) @ _window_terms(pool, places)
        section_terms = _shared_terms(count_terms(sections).tfidf(idf), documents, np.ones(len(places), bool))
        context = sparse.hstack([around, heading_terms, section_terms], "csr", np.float32)
        arrays = {
            "context.values": context.data,
            "context.columns": context.indices,
            "context.offsets": context.indptr,
            "flags": headings.section_flags(sections),
            "length": headings.relative_length(words[places]),
            "documents": documents,
        }
        return replace(examples, arrays=examples.arrays | arrays)

    def fit(self, examples: TrainingSet, inputs: TrialInputs) -> Fit:
        svm = fit_svm(examples)
        return Fit(svm.scorer, float(sigmoid(np.array(svm.boundary))), svm.objective)


def fit_svm(examples: TrainingSet, without: Array | None = None) -> linear.Svm:
    """Fits the SVM on a set from `HeadedLearner.select`, less the examples that `without` marks."""
    arrays, positive = examples.arrays, examples.roles == POSITIVE
    used, columns = np.unique(arrays["context.columns"], return_inverse=True)
    tables, buckets = np.divmod(used, BUCKETS)
    scales = np.array([WINDOW_WORDS_SCALE, HEADING_SCALE, SECTION_SCALE], np.float32)[tables]
    context = sparse.csr_matrix(
        (arrays["context.values"] * scales[columns], columns, arrays["context.offsets"]),
        (len(positive), len(used)),
    )
    lengths = knot_shares(arrays["length"], LENGTH_KNOTS)
    centre = linear.centre_of(lengths, positive)
    dense = np.hstack([FLAG_SCALE * arrays["flags"], LENGTH_SCALE * (lengths - centre)])
    shared = keywords.of(examples, without)
    extra = sparse.hstack([context, shared.matrix, sparse.csr_matrix(dense)], "csr")
    svm = linear.fit_svm(examples, extra, without)
    terms, present, flags, length = np.split(svm.extra_weights, [len(used), -dense.shape[1], -LENGTH_KNOTS])
    by_table = [by_bucket(buckets[tables == n], (scales * terms)[tables == n]) for n in range(3)]
    by_table.append(shared.weights(present))
    length_weights = (LENGTH_SCALE * (length - length @ centre)).astype(np.float32)
    return svm._replace(
        scorer=HeadedScorer.extending(svm.scorer, *by_table, FLAG_SCALE * flags, length_weights)
    )


def _window_terms(pool: Pool, places: Indices) -> sparse.csr_matrix:
    """Returns the weighted mean of the TF-IDF around each place."""
    neighbours, shares = linear.window(pool, places)
    rows, columns = np.unique(neighbours.clip(0), return_inverse=True)
    offsets = np.arange(len(places) + 1) * shares.shape[1]
    mixing = sparse.csr_matrix((shares.ravel(), columns.ravel(), offsets), (len(places), len(rows)))
    return mixing @ pool.features(rows).terms.tfidf(pool.idf)


def _shared_terms(matrix: sparse.csr_matrix, documents: Indices, wanted: Array) -> sparse.csr_matrix:
    """Keeps the wanted rows, less the terms of a single document, which would mark it in the model."""
    rows = np.repeat(np.arange(len(documents)), np.diff(matrix.indptr))
    pairs = np.unique((documents[rows] * BUCKETS + matrix.indices)[wanted[rows]])
    matrix.data *= wanted[rows] & (np.bincount(pairs % BUCKETS, minlength=BUCKETS)[matrix.indices] > 1)
    matrix.eliminate_zeros()
    return matrix
