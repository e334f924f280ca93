import subprocess
import sys
import time

import psutil
import pytest

from snowsift import errors
from snowsift.learning import recipes, training
from snowsift.learning.learners.base import TrialInputs
from snowsift.runtime.jobs import subprocesses
from snowsift.training import trials
from tests.learning.synthetic import ENCODER, evidence, features_of, first_trial, pool_of

TEXTS = ["cue0 cue1", "w1", "w2", "w3", "w4"]

PARENT = """
import time, psutil
from snowsift.runtime.jobs import subprocesses

def report_child():
    print(psutil.Process().children()[0].pid, flush=True)
    return False

subprocesses.run(time.sleep, 600, cancelled=report_child)
"""


def examples(recipe):
    return training.training_set(recipe, pool_of(a=TEXTS), evidence({TEXTS[0]: True}))


def never():
    return False


def children():
    living = [child for child in psutil.Process().children() if not has_ended(child)]
    return [child for child in living if subprocesses.__name__ in child.cmdline()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_trial_in_a_subprocess_is_the_same_trial_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    trial, model = first_trial("default", examples("default"))
    monkeypatch.chdir(tmp_path)
    arguments = "default", examples("default"), ENCODER, TrialInputs()
    again, same = subprocesses.run(training.run_trial, *arguments, cancelled=never)
    assert (again, same.to_bytes()) == (trial, model.to_bytes())


@pytest.mark.slow
def test_the_network_trains_in_silence_on_one_positive_in_five_sentences(capfd):
    _, model = trials.run_trial("paper", examples("paper"), ENCODER, TrialInputs(), never)
    assert (model.score(features_of(TEXTS)) >= model.threshold).tolist() == [True, False, False, False, False]
    assert capfd.readouterr() == ("", "")


def test_cancelling_kills_the_process():
    with pytest.raises(errors.Cancelled):
        trials.run_trial("paper", examples("paper"), ENCODER, TrialInputs(), lambda: bool(children()))
    assert not children()


def test_a_failure_gives_its_type_and_place_and_not_its_message():
    with pytest.raises(errors.Internal, match=r"unexpected ValueError at subprocesses.py:\d+\.$"):
        subprocesses.run(int, "a document's words", cancelled=never)


def test_an_expected_error_arrives_as_it_was_raised():
    with pytest.raises(errors.InvalidArgument, match="no recipe 'best'") as refusal:
        subprocesses.run(recipes.get, "best", cancelled=never)
    assert refusal.value.reason == "UNKNOWN_RECIPE"


def test_a_killed_process_says_so():
    def kill():
        for process in children():
            process.kill()
        return False

    with pytest.raises(errors.Internal, match="was killed"):
        subprocesses.run(time.sleep, 600, cancelled=kill)


def test_a_subprocess_dies_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 60
    while not has_ended(child):
        assert time.monotonic() < deadline, "the child outlived its parent"
        psutil.wait_procs([child], timeout=0.1)
