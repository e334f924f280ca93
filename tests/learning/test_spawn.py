import os
import subprocess
import sys

import psutil
import pytest

from snowsift import errors
from snowsift.learning.learners.training import run_trial, training_set
from snowsift.learning.models.model import Model
from snowsift.learning.spawn import run_trial_spawned
from tests.learning.synthetic import ENCODER, evidence, features_of, pool_of

TEXTS = ["cue0 cue1", "w1", "w2", "w3", "w4"]

PARENT = """
import sys, psutil
from snowsift.learning.models.model import EncoderSpec
from snowsift.learning.spawn import run_trial_spawned

def report_child():
    print(psutil.Process().children()[0].pid, flush=True)
    return False

run_trial_spawned(sys.stdin.buffer.read(), [], EncoderSpec("", "", 24, 1, ""), report_child)
"""


def examples(recipe):
    return training_set(recipe, pool_of(a=TEXTS), evidence({TEXTS[0]: True}))


def trial_processes():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "trial_process" in " ".join(child.cmdline())]


def test_a_spawned_trial_is_the_same_trial_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    trial, model = run_trial(examples("default"), [], ENCODER)
    monkeypatch.chdir(tmp_path)
    spawned = run_trial_spawned(examples("default").to_bytes(), [], ENCODER, lambda: False)
    assert spawned == (trial, model.to_bytes())


@pytest.mark.slow
def test_the_network_trains_in_silence_on_one_positive_in_five_sentences(capfd):
    _, data = run_trial_spawned(examples("paper").to_bytes(), [], ENCODER, lambda: False)
    model = Model.from_bytes(data)
    assert (model.score(features_of(TEXTS)) >= model.threshold).tolist() == [True, False, False, False, False]
    assert capfd.readouterr() == ("", "")


def test_cancelling_kills_the_process():
    with pytest.raises(errors.Cancelled):
        run_trial_spawned(examples("paper").to_bytes(), [], ENCODER, lambda: bool(trial_processes()))
    assert not trial_processes()


def test_a_failure_gives_its_type_and_place_and_not_its_message():
    with pytest.raises(errors.Internal, match=r"unexpected ValueError at [\w.: >]*arrays.py:\d+\.$"):
        run_trial_spawned(b"nonsense", [], ENCODER, lambda: False)


def test_a_killed_trial_says_so():
    def kill():
        for process in trial_processes():
            process.kill()
        return False

    with pytest.raises(errors.Internal, match="was killed"):
        run_trial_spawned(examples("paper").to_bytes(), [], ENCODER, kill)


def test_a_trial_dies_with_its_parent(tmp_path):
    # A trial that never ends, so that only the parent's death can stop it.
    (tmp_path / "keras.py").write_text("import threading; threading.Event().wait()")
    with subprocess.Popen(
        [sys.executable, "-c", PARENT],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *filter(None, sys.path)])},
    ) as parent:
        parent.stdin.write(examples("paper").to_bytes())
        parent.stdin.close()
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    while not has_ended(child):
        psutil.wait_procs([child], timeout=0.1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
