"""The training job: gather the training set, run a task for each trial, and keep the best as a version."""

import time
from collections import Counter
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from snowsift.common import names
from snowsift.common.errors import FailedPrecondition, InvalidArgument
from snowsift.common.learning import model as model_file
from snowsift.common.learning import spawn, training
from snowsift.common.learning.evidence import Evidence
from snowsift.common.runtime import shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import insert_missing
from snowsift.common.runtime.jobs.ledger import Step, new_id
from snowsift.common.runtime.jobs.running import Run
from snowsift.common.runtime.jobs.tables import Job
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest
from snowsift.training import versions
from snowsift.training.tables import Example, Model
from snowsift.v1.training_pb2 import TrainModelRequest


class Trainer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._blobs = runtime, runtime.blobs

    def start(self, request: TrainModelRequest) -> Job:
        name = names.concept(request.parent, "parent")
        concept = self._runtime.peers.labels.GetLabels(GetLabelsRequest(name=name)).concept
        recipe = request.recipe or concept.recipe
        if not 0 <= request.trials <= (most := training.max_trials(recipe)):
            raise InvalidArgument(f"The recipe {recipe} takes from 1 to {most:,} trials.", field="trials")
        if not concept.tally.yes:
            raise FailedPrecondition(
                "No sentence has been answered yes, so there is nothing to learn from. Review more "
                "sentences, search for an example, or add seed phrases in the documents' own words.",
                reason="NO_POSITIVES",
            )
        plan = {"recipe": recipe, "trials": request.trials or training.default_trials(recipe)}
        with self._runtime.database.write() as session:
            return self._runtime.jobs.start(
                session,
                names.corpus_of(name),
                "train",
                name,
                Step("training.prepare", "train", plan),
                request_id=request.request_id,
                clean_up=Step("training.tidy", "train"),
            )

    def prepare(self, run: Run) -> None:
        given = self._runtime.peers.labels.GetLabels(GetLabelsRequest(name=run.job.target))
        corpus = self._runtime.shards.snapshot(run.job.corpus)
        evidence = Evidence(
            dict.fromkeys(given.positives, True) | dict.fromkeys(given.negatives, False),
            set(given.undecided),
            self._runtime.shards.featurize(given.concept.seeds, corpus.encoder),
            given.concept.prior if given.concept.HasField("prior") else None,
        )
        examples = self._keep(
            run, training.training_set(run.arguments["recipe"], corpus.pool, evidence).to_bytes()
        )
        encoder = asdict(shards.encoder_spec(corpus.encoder))
        with run.ending() as end:
            end.progress(0, run.arguments["trials"], "trials")
            end.then(
                _next(run.arguments | {"examples": examples, "encoder": encoder, "history": [], "best": ""})
            )

    def trial(self, run: Run) -> None:
        state = run.arguments
        history = [training.Trial(**trial) for trial in state["history"]]
        trial, file = spawn.run_trial_spawned(
            self._blobs.get(state["examples"]),
            history,
            model_file.EncoderSpec(**state["encoder"]),
            run.abandoned.is_set,
        )
        best = self._keep(run, file) if training.best([*history, trial]) == len(history) else state["best"]
        with run.ending() as end:
            end.progress(1)
            end.then(_next(state | {"history": [*state["history"], asdict(trial)], "best": best}))

    def publish(self, run: Run) -> None:
        state, concept = run.arguments, run.job.target
        file = self._blobs.get(state["best"])
        examples = dict(training.TrainingSet.from_bytes(self._blobs.get(state["examples"])).examples())
        model = Model(
            corpus=run.job.corpus,
            concept=concept,
            file=f"corpora/{names.storage_key(run.job.corpus)}/models/{run.job.id}.zip",
            recipe=state["recipe"],
            threshold=model_file.Model.from_bytes(file).threshold,
            encoder=state["encoder"],
            trials=state["history"],
            example_counts=dict(Counter(examples.values())),
            deleted_count=0,
            creator=run.job.creator,
            create_time=time.time(),
        )
        self._blobs.put(model.file, file)
        with self._runtime.database.exclusive(f"versions of {concept}"), run.ending() as end:
            last = end.session.scalar(sa.select(sa.func.max(Model.version)).filter_by(concept=concept))
            model.version = (last or 0) + 1
            end.session.add(model)
            end.session.flush()
            rows = [
                {"model_id": model.id, "sentence_id": id_, "role": role} for id_, role in examples.items()
            ]
            insert_missing(end.session, Example, rows)
            end.then(Step("training.tidy", "train", {"model": model.name}))
            end.beyond_cancelling()

    def tidy(self, run: Run) -> None:
        """Ends the job, whether or not it made a model."""
        self._blobs.delete(self._blobs.keys(_workspace(run)))
        name = run.arguments.get("model")
        with run.ending() as end:
            end.finish_job(versions.message(end.session, versions.get(end.session, name)) if name else None)

    def _keep(self, run: Run, data: bytes) -> str:
        # A new key each time, so that a run which has lost its lease overwrites nothing.
        key = f"{_workspace(run)}/{new_id()}"
        self._blobs.put(key, data)
        return key


def _next(state: dict[str, Any]) -> Step:
    done = len(state["history"])
    return Step("training.trial" if done < state["trials"] else "training.publish", "train", state, str(done))


def _workspace(run: Run) -> str:
    return f"corpora/{names.storage_key(run.job.corpus)}/work/{run.job.id}"
