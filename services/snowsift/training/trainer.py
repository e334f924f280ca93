"""The training job gathers the training set, runs a task for each trial, and keeps the best as a version."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from snowsift import names
from snowsift.corpus_access import corpus_client, embedder
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.pool_cache import CorpusState
from snowsift.errors import FailedPrecondition
from snowsift.internal.v1.snowball_pb2 import GetLabelsResponse
from snowsift.learning import calibrating, recipes, training
from snowsift.learning.learners.base import TrainingSet, Trial, TrialInputs
from snowsift.learning.models import model as model_file
from snowsift.learning.pool import Pick
from snowsift.learning.review_state import ReviewState
from snowsift.runtime.jobs.ledger import Step, new_id
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import insert_missing
from snowsift.training import trials, versions
from snowsift.training.orm import Example, ModelVersion
from snowsift.training.versions import ConceptVersions
from snowsift.v1.embedding_pb2 import Encoder
from snowsift.v1.training_pb2 import TrainModelRequest

MAX_RESTARTS = 3


class Trainer:
    def __init__(self, runtime: Runtime, deep_encoder: str = "") -> None:
        self._runtime, self._blobs, self._deep_encoder = runtime, runtime.blobs, deep_encoder
        self._store = ConceptVersions(runtime)

    def start(self, request: TrainModelRequest) -> Job:
        name = names.concept(request.parent, "parent")
        given = self._runtime.labels(name)
        recipe = request.recipe or given.concept.recipe
        seconds = request.time_budget.seconds + request.time_budget.nanos / 1e9
        training.check(recipe, request.trials, seconds)
        yes, weak_yes = any(given.training_labels.values()), any(at.positive for at in given.weak_examples)
        training.require_examples(recipe, yes=yes, terms=bool(given.lexicon), weak_yes=weak_yes)
        count = training.trial_count(recipe, request.trials, seconds)
        plan = {"recipe": recipe, "trials": count, "seconds": seconds, "spent": 0}
        first, tidy = Step("training.prepare", "train", plan), Step("training.tidy", "train")
        return self._runtime.jobs.submit("train", name, first, request_id=request.request_id, clean_up=tidy)

    def prepare(self, run: Run) -> None:
        given = self._runtime.labels(run.job.target)
        concept, recipe, pools = given.concept, run.arguments["recipe"], self._runtime.pools
        review = self._review(given, corpus := pools.state(run.job.corpus, recipe))
        chosen = training.training_set(recipe, pools.snapshot(corpus, review, concept.seeds).pool, review)
        examples = self._keep(run, training.pack_examples(recipe, chosen))
        encoder = asdict(embedder.encoder_spec(corpus.encoder))
        with run.commit() as commit:
            seconds = math.ceil(run.arguments["seconds"])
            commit.progress(0, seconds or run.arguments["trials"], "seconds" if seconds else "trials")
            state = {"examples": examples, "encoder": encoder, "history": [], "best": ""}
            wording = {"definition": concept.definition, "definition_version": concept.definition_version}
            commit.then(_next(run.arguments | state | wording))

    def trial(self, run: Run) -> None:
        state, began = run.arguments, time.time()
        if (examples := self._examples(run)) is None:
            return
        inputs, encoder = self._trial_inputs(run, examples), model_file.EncoderSpec(**state["encoder"])
        trial, model = trials.run_trial(state["recipe"], examples, encoder, inputs, run.abandoned.is_set)
        history, best = inputs.history, state["best"]
        if training.best([*history, trial]) == len(history):
            best = self._keep(run, model.to_bytes())
        spent = state["spent"] + time.time() - began
        with run.commit() as commit:
            commit.job.done_count = (
                int(min(spent, state["seconds"])) if state["seconds"] else len(history) + 1
            )
            commit.then(
                _next(state | {"history": [*state["history"], asdict(trial)], "best": best, "spent": spent})
            )

    def publish(self, run: Run) -> None:
        state, concept = run.arguments, run.job.target
        if (training_set := self._examples(run)) is None:
            return
        file = self._calibrated(run, self._blobs.get(state["best"]))
        examples = dict(training_set.examples())
        model = ModelVersion(
            corpus=run.job.corpus,
            concept=concept,
            file=ConceptVersions.key(run.job.corpus, file),
            recipe=state["recipe"],
            threshold=model_file.Model.from_bytes(file).threshold,
            encoder=state["encoder"],
            trials=state["history"],
            example_counts=dict(Counter(examples.values())),
            definition=state.get("definition", ""),
            definition_version=state.get("definition_version", 0),
        )
        with (
            self._store.storing(model.corpus, file),
            versions.lock(self._runtime, concept),
            run.commit() as commit,
        ):
            self._store.add(commit.session, model)
            rows = [
                {"model_id": model.id, "sentence_id": id_, "role": role} for id_, role in examples.items()
            ]
            insert_missing(commit.session, Example, rows)
            commit.then(Step("training.tidy", "train", {"model": model.name}))
            commit.mark_uncancellable()

    def tidy(self, run: Run) -> None:
        """Ends the job, whether or not it made a model."""
        self._blobs.delete_folder(_workspace(run))
        self._store.sweep(run.job.corpus)
        name = run.arguments.get("model")
        with run.commit() as commit:
            commit.finish_job(
                versions.message(commit.session, versions.get(commit.session, name)) if name else None
            )

    def _examples(self, run: Run) -> TrainingSet | None:
        """Returns the job's training set, or starts the job anew if it is unusable, as after an upgrade."""
        state = run.arguments
        try:
            return training.unpack_examples(self._blobs.get(state["examples"]))
        except FailedPrecondition:
            if (restarts := state.get("restarts", 0) + 1) > MAX_RESTARTS:
                raise
        plan = state | {"spent": 0, "restarts": restarts}
        with run.commit() as commit:
            commit.job.done_count = 0
            commit.then(Step("training.prepare", "train", plan, str(restarts)))
        return None

    def _review(self, given: GetLabelsResponse, corpus: CorpusState) -> ReviewState:
        concept, everywhere = given.concept, set(given.positives)
        yes_in = defaultdict(set)
        for place in given.places:
            if place.positive and place.sentence_id not in everywhere:
                yes_in[place.sentence_id].add(place.document_id)
        return ReviewState(
            dict(given.training_labels),
            set(given.untrained),
            self._runtime.embedder.seed_features(concept.seeds, corpus.encoder),
            concept.prior if concept.HasField("prior") else None,
            yes_in=yes_in,
            seen={Pick(at.sentence_id, at.document_id, at.index): at.positive for at in given.places},
            weak={Pick(at.sentence_id, at.document_id, at.index): at.positive for at in given.weak_examples},
        )

    def _calibrated(self, run: Run, file: bytes) -> bytes:
        model, pools, given = (
            model_file.Model.from_bytes(file),
            self._runtime.pools,
            self._runtime.labels(run.job.target),
        )
        # The corpus may have been moved to another encoder since the training began.
        corpus = pools.state(run.job.corpus, model.recipe)._replace(encoder=Encoder(**asdict(model.encoder)))
        review = self._review(given, corpus)
        pool = pools.snapshot(corpus, review, given.concept.seeds, with_cases=True).pool
        return calibrating.calibrated(model, pool, review).to_bytes()

    def _trial_inputs(self, run: Run, examples: TrainingSet) -> TrialInputs:
        state = run.arguments
        learner = recipes.get(state["recipe"]).learner
        located = corpus_client.locate(self._runtime.peers, run.job.corpus, learner.texts_needed(examples))
        return TrialInputs(
            [Trial(**trial) for trial in state["history"]],
            {id_: sentence.text for id_, sentence in located.items()},
            dict(self._runtime.labels(run.job.target).lexicon) if "terms" in learner.needs else {},
            self._deep_encoder,
            time.time() + state["seconds"] - state["spent"] if state["seconds"] else math.inf,
        )

    def _keep(self, run: Run, data: bytes) -> str:
        # A new key each time, so that a run which has lost its lease overwrites nothing.
        key = f"{_workspace(run)}/{new_id()}"
        self._blobs.put(key, data)
        return key


def _next(state: dict[str, Any]) -> Step:
    done = len(state["history"])
    more = done < state["trials"] and state["spent"] < (state["seconds"] or math.inf)
    key = f"{state.get('restarts', 0)} {done}"
    return Step("training.trial" if more else "training.publish", "train", state, key)


def _workspace(run: Run) -> str:
    return f"corpora/{names.storage_key(run.job.corpus)}/work/{run.job.id}"
