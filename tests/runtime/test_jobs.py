"""The job ledger, with the test as its broker: it loses, repeats and reorders deliveries at will."""

import contextlib

import pytest
import sqlalchemy as sa
from google.protobuf.wrappers_pb2 import BytesValue
from google.rpc import code_pb2

from snowsift.errors import InvalidArgument, Unavailable
from snowsift.runtime.jobs import sweeper
from snowsift.runtime.jobs.ledger import Jobs, Step
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.jobs.orm import Job, Task
from snowsift.runtime.jobs.running import MAX_ATTEMPTS, Executor
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage import schema


class Crash(BaseException):
    """Ends a run as SIGKILL would, with no handler running."""


class Bench:
    def __init__(self, database):
        schema.migrate(database)
        self.database, self.sent, self.functions = database, [], {}
        self.jobs = Jobs(database, lambda queue, task_id: self.sent.append(task_id), lease_seconds=600)
        self.executor = Executor(self.jobs, self.functions)

    def start(self, first, **options):
        self.functions["first"] = first
        with self.database.write() as session:
            return self.jobs.start(session, "test", "corpora/c", Step("first", "ingest"), **options)

    def let_time_pass(self):
        with self.database.write() as session:
            session.execute(sa.update(Task).values(lease_end=0))
        sweeper.sweep(self.jobs)

    def state(self, job):
        with self.database.read() as session:
            return operation(session.get(Job, job.id))

    def drain(self, job):
        """Delivers every task twice, newest first, until the job ends."""
        for _ in range(50):
            while self.sent:
                task_id = self.sent.pop()
                for _ in range(2):
                    with contextlib.suppress(Crash):
                        self.executor.run(task_id)
            if self.state(job).done:
                return self.state(job)
            self.let_time_pass()
        raise AssertionError("the job is stuck")


@pytest.fixture
def bench(database):
    return Bench(database)


def finish(run, value=b""):
    with run.commit() as commit:
        commit.finish_job(BytesValue(value=value))


def test_children_run_once_each_and_report_in_order_though_the_broker_loses_and_repeats(bench):
    ran = []

    def fork(run):
        with run.commit() as commit:
            commit.then(Step("join", "ingest"), after=[Step("child", "ingest", {"n": n}, n) for n in "abc"])

    def child(run):
        ran.append(run.arguments["n"])
        with run.commit() as commit:
            commit.report(run.arguments["n"].encode())

    bench.functions |= {"child": child, "join": lambda run: finish(run, b"".join(run.results()))}
    job = bench.start(fork)
    bench.sent.clear()
    assert BytesValue.FromString(bench.drain(job).response.value).value == b"abc"
    assert ran == ["c", "b", "a"]


def test_a_run_that_lost_its_lease_cannot_commit(bench):
    runs = []

    def slow(run):
        runs.append(run)
        if len(runs) == 1:
            bench.let_time_pass()
            bench.executor.run(bench.sent.pop())
        finish(run, b"first" if run is runs[0] else b"second")

    assert BytesValue.FromString(bench.drain(bench.start(slow)).response.value).value == b"second"


@pytest.mark.parametrize("failure", [Crash(), Unavailable("It crashed.", reason=statuses.CONNECTION_LOST)])
def test_a_job_whose_process_keeps_dying_names_memory(bench, failure):
    def die(run):
        raise failure

    assert "ran out of memory" in bench.drain(bench.start(die)).error.message


@pytest.mark.parametrize(
    ("failure", "attempts", "code"),
    [
        (InvalidArgument("Bad file."), 1, code_pb2.INVALID_ARGUMENT),
        (ValueError("text of a document"), MAX_ATTEMPTS, code_pb2.INTERNAL),
        (Unavailable("It crashed.", reason=statuses.CONNECTION_LOST), MAX_ATTEMPTS, code_pb2.INTERNAL),
        (Crash(), MAX_ATTEMPTS, code_pb2.INTERNAL),
    ],
)
def test_a_task_that_keeps_failing_is_parked_and_cleaned_up_after(bench, failure, attempts, code):
    calls = []

    def fail(run):
        calls.append("fail")
        raise failure

    def clean_up(run):
        calls.append(run.job_error.code)
        finish(run)

    bench.functions["clean up"] = clean_up
    error = bench.drain(bench.start(fail, clean_up=Step("clean up", "ingest"))).error
    assert (calls, error.code) == (["fail"] * attempts + [code_pb2.Code.Name(code)], code)
    assert "text of a document" not in error.message


def test_an_outage_uses_up_no_attempt(bench):
    outages = iter(range(3 * MAX_ATTEMPTS, -1, -1))

    def patient(run):
        if next(outages):
            raise Unavailable("The database is down.")
        finish(run)

    assert bench.drain(bench.start(patient)).HasField("response")


def test_a_cancelled_job_commits_nothing_more(bench):
    def cancelled_meanwhile(run):
        bench.jobs.cancel(Job.id == run.job.id)
        run.renew()
        assert run.abandoned.is_set()
        finish(run)

    assert bench.drain(bench.start(cancelled_meanwhile)).error.code == code_pb2.CANCELLED


def test_a_request_id_or_a_running_key_gives_the_same_job(bench):
    first = bench.start(finish, request_id="r", key="k")
    assert bench.start(finish, request_id="r").id == bench.start(finish, key="k").id == first.id
    bench.drain(first)
    assert bench.start(finish, request_id="r").id == first.id != bench.start(finish, key="k").id


def test_a_long_queue_is_not_filled_with_copies(bench):
    for _ in range(sweeper.QUEUE_HEAD + 10):
        bench.start(finish)
    head = bench.sent[: sweeper.QUEUE_HEAD]
    bench.sent.clear()
    bench.let_time_pass()
    sweeper.sweep(bench.jobs)
    assert bench.sent == head
