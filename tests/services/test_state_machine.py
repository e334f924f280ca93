"""Random runs of imports, deletions, answers, training and promotions agree with a plain model."""

import os

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from benchmarks import leftovers
from benchmarks.plain_model import DOCUMENT_IDS, STATEMENTS, CheckedCorpus, Mismatch
from snowsift.dependencies import Dependencies
from snowsift.names import storage_key
from tests.support import only_on_sqlite

RUNS = int(os.environ.get("SNOWSIFT_TEST_RUNS", "3"))
STEPS = 30

ids = st.sampled_from(DOCUMENT_IDS)
bodies = st.lists(st.sampled_from(STATEMENTS), unique=True, max_size=3)
has_documents = precondition(lambda self: self.checked.revisions)


class Machine(RuleBasedStateMachine):
    def __init__(self, client, folder):
        super().__init__()
        self.checked = CheckedCorpus(client, folder)

    def stored_id(self, data):
        return data.draw(st.sampled_from(sorted(self.checked.revisions)))

    @initialize(promoted=st.sampled_from([True, True, False]))
    def start(self, promoted):
        self.checked.add(DOCUMENT_IDS[0], STATEMENTS[:3])
        self.checked.add(DOCUMENT_IDS[1], STATEMENTS[::3])
        self.checked.answer(DOCUMENT_IDS[0], STATEMENTS[0], True)
        self.checked.train()
        if promoted:
            self.checked.promote(1)

    @rule(document_id=ids, statements=bodies)
    def add(self, document_id, statements):
        self.checked.add(document_id, statements)

    @rule(document_id=ids, statements=bodies)
    def replace(self, document_id, statements):
        self.checked.replace(document_id, statements)

    @has_documents
    @rule(data=st.data())
    def resend(self, data):
        self.checked.resend(self.stored_id(data))

    @rule(document_id=ids)
    def delete(self, document_id):
        self.checked.delete(document_id)

    @has_documents
    @rule(data=st.data(), verdicts=st.lists(st.booleans(), min_size=1, max_size=3))
    def answer(self, data, verdicts):
        for yes in verdicts:
            document_id = self.stored_id(data)
            sentences = self.checked.answerable(document_id)
            self.checked.answer(document_id, sentences[data.draw(st.integers(0, len(sentences) - 1))], yes)

    @rule()
    def undo(self):
        self.checked.undo()

    @precondition(lambda self: self.checked.can_train())
    @rule()
    def train(self):
        self.checked.train()

    @rule(data=st.data())
    def promote(self, data):
        self.checked.promote(data.draw(st.integers(1, self.checked.version_count)))

    # This is a rule and not an invariant, so that several changes come between two reads of the feed.
    @rule()
    def check(self):
        self.checked.check_records()
        self.checked.check_feed()

    def teardown(self):
        self.check()


def test_random_runs_agree_with_the_plain_model(client, tmp_path):
    chosen = hypothesis.settings(
        max_examples=RUNS,
        stateful_step_count=STEPS,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(
        hypothesis.seed(1)(lambda: Machine(client, tmp_path)), settings=chosen, _min_steps=STEPS
    )


@only_on_sqlite
def test_the_checks_notice_a_lost_answer_a_stray_blob_and_stored_text(client, settings, tmp_path):
    checked = CheckedCorpus(client, tmp_path)
    checked.add(DOCUMENT_IDS[0], STATEMENTS[:1])
    checked.answer(DOCUMENT_IDS[0], STATEMENTS[0], True)
    client.undo(checked.concept)
    with pytest.raises(Mismatch) as mismatch:
        checked.check_records()
    assert (mismatch.value.lost, mismatch.value.extra) == ([(STATEMENTS[0], True)], [])

    parts, word = Dependencies.for_maintenance(settings), checked.revisions[DOCUMENT_IDS[0]][0][-1].split()[1]
    assert leftovers.words_in_stores(parts, [word, "absent" * 2]) == {word}
    assert leftovers.words_in_files(settings.home / "blobs", [word]) == {word}
    key = f"corpora/{storage_key(checked.corpus)}/stray"
    parts.blobs.put(key, b"")
    assert key in leftovers.stray_blobs(parts)
    parts.blobs.delete([key])
