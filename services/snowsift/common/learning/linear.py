"""The `default` learner: a linear SVM on the sentence vector beside TF-IDF.

It keeps the paper's idea that, for a rare concept, random unlabeled sentences are nearly all negative.
"""

import threading

import numpy as np
from scipy import sparse

from snowsift.common.learning.arrays import Floats, sigmoid
from snowsift.common.learning.evidence import Answers
from snowsift.common.learning.examples import POSITIVE, UNLABELED, TrainingSet, roles_of
from snowsift.common.learning.features import directions
from snowsift.common.learning.pool import Pool, tfidf_matrix
from snowsift.common.learning.scorers import LinearScorer, with_neighbours
from snowsift.common.learning.terms import BUCKETS

_LIBLINEAR = threading.Lock()


def training_set(recipe: str, pool: Pool, answers: Answers) -> TrainingSet:
    unlabeled = answers.sample(answers.unanswered, 2000)
    rows = np.concatenate([answers.answered, unlabeled])
    terms = sparse.vstack([pool.tfidf[rows], tfidf_matrix(answers.seeds.terms, pool.idf)], "csr")
    seeds = answers.seeds.codes.reshape(-1, pool.codes.shape[1])
    arrays = {
        "codes": np.concatenate([pool.codes[rows], seeds]),
        "values": terms.data,
        "buckets": terms.indices,
        "offsets": terms.indptr,
        "idf": pool.idf,
    }
    roles = roles_of(len(answers.positives), len(answers.negatives), len(unlabeled))
    return TrainingSet(recipe, pool.ids[rows], roles, arrays, answers.prior, answers.random_seed)


def fit(examples: TrainingSet) -> LinearScorer:
    from sklearn.svm import LinearSVC

    arrays = examples.arrays
    vectors = directions(arrays["codes"])
    seeds = len(vectors) - len(examples.roles)
    terms = sparse.csr_matrix(
        (arrays["values"], arrays["buckets"], arrays["offsets"]), (len(vectors), BUCKETS)
    )
    design = sparse.hstack([sparse.csr_matrix(vectors), terms], "csr")
    truth = np.append(examples.roles == POSITIVE, np.ones(seeds, bool))
    weights = np.append(np.where(examples.roles == UNLABELED, 0.5, 1), np.full(seeds, 0.5))
    blank = sparse.csr_matrix((1, design.shape[1]))
    with _LIBLINEAR:
        svm = LinearSVC(C=0.5, dual=True, random_state=0).fit(
            sparse.vstack([design, blank]), np.append(truth, False), np.append(weights, 0.5)
        )
    coefficients = svm.coef_[0].astype(np.float32)
    vector_weights, term_weights = np.split(coefficients, [vectors.shape[1]])
    return LinearScorer(vector_weights, term_weights, arrays["idf"], float(svm.intercept_[0]), 0.15)


def train(examples: TrainingSet) -> tuple[LinearScorer, float, float]:
    return fit(examples), float(sigmoid(np.array(-0.1))), 1.0


def pool_margins(pool: Pool, scorer: LinearScorer) -> Floats:
    own = pool.project(scorer.vector_weights[:, None])[:, 0] + pool.tfidf @ scorer.term_weights + scorer.bias
    return with_neighbours(own[pool.row_at], pool.starts, scorer.neighbour_share)[pool.first_place]
