"""`make test-images` runs this file, with `test_pods.py`, on Pods that run from the built images."""

import shutil
from pathlib import Path

from deploy import images
from snowsift.cli import demo, files, ingest
from snowsift.cli.output import Bars
from snowsift.embedding.hub import HubModel
from snowsift.embedding.source import DEFAULT_MODEL
from tests.kubernetes.chart import named, render
from tests.support import UNRECORDED


def test_the_demo_runs(admin, tmp_path):
    def import_letters(letters):
        failures = files.Failures()
        sources = files.collect([letters], failures, pattern=demo.PATTERN)
        ingest.import_files(admin, demo.CORPUS, sources, failures, bars)
        failures.exit()

    with Bars() as bars:
        demo.run(admin, tmp_path, import_letters, bars)
    assert len(list(admin.documents(demo.CORPUS))) == len(list(tmp_path.glob("letters/*/*")))
    for concept in demo.DEFINITIONS:
        assert list(admin.findings(f"{demo.CORPUS}/{concept}"))


def test_the_deep_image_trains_the_deep_recipe_from_a_claim(release, admin, concept):
    machine, model = release.machine, HubModel(f"sentence-transformers/{DEFAULT_MODEL}")
    model.fetch_weights()
    machine.volumes["models"] = Path(shutil.copytree(model.folder, machine.folder / "models"))
    values = {"encoder": {"claim": "models"}, "components": {"train": {"image": "deep"}}}
    deep = machine.pod(named(render(release.values | values), "Deployment")["train"], "deep")
    release.pods["train"].stop()
    try:
        with deep:
            version = admin.train(concept, recipe="deep").version
    finally:
        release.pods["train"].start()
    (prediction,) = admin.predict(concept, [UNRECORDED], version=version)
    assert prediction.findings


def test_the_pods_run_as_the_images_user(release):
    for pod in release.pods.values():
        (served,) = (each for each in pod.process.children(recursive=True) if each.name() == "snowsift")
        assert set(served.uids()) == set(served.gids()) == {10001}


def test_no_pod_has_written_outside_its_mounts(release):
    assert set(release.machine.containers) == set(images.NAMES) - {"triton"}
    for container in release.machine.containers.values():
        root = Path(images.buildah("mount", container))
        assert [path for path in root.rglob("*") if path.lstat().st_uid == 10001 and not path.is_dir()] == []
