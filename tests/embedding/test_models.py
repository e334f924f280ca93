"""Preparing models from the hub and from folders."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import onnx
import platformdirs
import pytest

from snowsift.embedding import prepare
from snowsift.embedding.fingerprint import weights_digest
from snowsift.embedding.local import LocalEncoder
from snowsift.errors import FailedPrecondition

POOLING_MODES = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


def write(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(content))


def lookup_graph(table):
    """The smallest real encoder: a token's vector is a row of a table."""
    describe = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "lookup",
        [describe("input_ids", onnx.TensorProto.INT64, ["batch", "tokens"])],
        [describe("last_hidden_state", onnx.TensorProto.FLOAT, ["batch", "tokens", table.shape[1]])],
        [onnx.numpy_helper.from_array(table.astype(np.float32), "table")],
    )
    return onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])


@pytest.fixture
def small(tmp_path):
    """A folder with a cased model in which the words x, a, b and A lie along the first four axes."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    folder = tmp_path / "small"
    folder.mkdir()
    tokenizer = Tokenizer(models.WordLevel({"x": 0, "a": 1, "b": 2, "A": 3}, "x"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    onnx.save(lookup_graph(np.eye(4)), folder / "model.onnx")
    return folder


@pytest.fixture
def load(tmp_path):
    return lambda model: LocalEncoder(str(model), tmp_path / "cache", threads=1, exact=True)


@pytest.fixture
def without_8_bits(monkeypatch):
    """Leaves out the 8-bit graph, which is slow to make for a large model, and which `load` never uses."""
    monkeypatch.setattr(prepare, "_quantize", lambda name, target: None)


def in_new_process(model, cache, **environment):
    script = """if True:
        import pathlib, sys
        from snowsift.errors import FailedPrecondition
        from snowsift.embedding.local import LocalEncoder
        try:
            print(LocalEncoder(sys.argv[1], pathlib.Path(sys.argv[2]), threads=1).info.fingerprint)
            print(*{"numpy", "onnxruntime", "huggingface_hub", "torch"} & sys.modules.keys())
        except FailedPrecondition as error:
            print(error.reason)
    """
    command = [sys.executable, "-c", script, str(model), str(cache)]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_prepared_model_needs_no_hub_and_no_heavy_import(default_encoder, name):
    expected = [default_encoder.info.fingerprint]
    assert in_new_process(name, platformdirs.user_cache_path("snowsift"), HF_HUB_OFFLINE="1") == expected


@pytest.mark.slow
@pytest.mark.usefixtures("without_8_bits")
def test_a_bare_download_of_the_default_is_the_default(default_encoder, default_files, load, tmp_path):
    folder = tmp_path / "download"
    (folder / "onnx").mkdir(parents=True)
    (folder / "onnx" / "model.onnx").symlink_to(default_files / "model.onnx")
    shutil.copy(default_files / "tokenizer.json", folder)
    write(folder, "tokenizer_config.json", {"model_max_length": 512})
    assert load(folder).info.fingerprint == default_encoder.info.fingerprint


def test_a_folders_settings_are_honoured_and_each_change_is_another_encoder(small, load):
    fingerprints = set()

    def check(direction):
        encoder = load(small)
        encoded = encoder.encode(["A b b"])
        np.testing.assert_allclose(encoded.vectors[0], direction / np.linalg.norm(direction), atol=1e-6)
        assert encoder.info.fingerprint not in fingerprints
        fingerprints.add(encoder.info.fingerprint)

    check([0, 0, 2, 1])
    write(small, "sentence_bert_config.json", {"do_lower_case": True})
    check([0, 1, 2, 0])
    write(small, "1_Pooling/config.json", {"pooling_mode_cls_token": True})
    check([0, 1, 0, 0])
    write(small, "sentence_bert_config.json", {"do_lower_case": True, "max_seq_length": 2})
    check([0, 2, 1, 0])  # The pieces "a b" and "b", each weighed by its length.
    write(small, "config_sentence_transformers.json", {"prompts": {"p": "x "}, "default_prompt_name": "p"})
    check([1, 0, 1, 0])
    onnx.save(lookup_graph(np.eye(4) + 1), small / "model.onnx", save_as_external_data=True, size_threshold=0)
    check([3, 2, 3, 2])


@pytest.mark.slow
def test_every_pooling_mode_is_that_of_sentence_transformers(small, load):
    import torch
    from sentence_transformers.sentence_transformer.modules import Pooling

    write(small, "1_Pooling/config.json", {"pooling_mode": POOLING_MODES})
    features = {"token_embeddings": torch.eye(4)[None, [3, 2, 2, 1]], "attention_mask": torch.ones(1, 4)}
    expected = torch.nn.functional.normalize(Pooling(4, POOLING_MODES)(features)["sentence_embedding"])
    np.testing.assert_allclose(load(small).encode(["A b b a"]).vectors, expected, atol=1e-6)


def test_the_weights_hash_ignores_layout_but_not_one_changed_number():
    table = np.random.default_rng(0).normal(size=(8, 5))
    digest = weights_digest(lookup_graph(table))
    assert weights_digest(lookup_graph(table.T)) == digest
    table[3, 3] += 1e-4
    assert weights_digest(lookup_graph(table)) != digest


def test_processes_that_prepare_at_once_agree_and_leave_one_copy(small, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(lambda _: in_new_process(small, tmp_path / "cache")[0], range(3)))
    assert set(outputs) == {LocalEncoder(str(small), tmp_path / "cache", threads=1).info.fingerprint}
    assert sum(path.is_dir() for path in (tmp_path / "cache" / "encoders").iterdir()) == 1


def test_a_dense_module_is_never_ignored(small, load):
    kinds = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense"}
    write(small, "modules.json", [{"type": f"models.{kind}", "path": path} for kind, path in kinds.items()])
    with pytest.raises(FailedPrecondition, match="Dense"):
        load(small).encode(["a"])


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "modules.json"])
def test_a_damaged_file_is_refused_and_nothing_is_kept(small, load, tmp_path, name):
    (small / name).write_text("damaged")
    with pytest.raises(FailedPrecondition, match="small cannot be used"):
        load(small).encode(["a"])
    assert not any(path.is_dir() for path in (tmp_path / "cache" / "encoders").iterdir())


def test_a_missing_folder_fails_on_first_use(load, tmp_path):
    encoder = load(tmp_path / "missing")
    with pytest.raises(FailedPrecondition, match="SNOWSIFT_ENCODER"):
        encoder.encode(["a"])


def test_without_the_deep_extra_the_install_command_is_named(small, load, monkeypatch):
    (small / "model.onnx").rename(small / "model.safetensors")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(FailedPrecondition, match=r"pip install '\.\[deep\]'"):
        load(small).encode(["a"])


def test_a_name_that_the_hub_lacks(tmp_path):
    class EmptyHub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        output = in_new_process("some/model", tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
        hub.shutdown()
    assert output == ["ENCODER_NOT_FOUND"]


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "some/model"])
def test_no_network(tmp_path, name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        output = in_new_process(name, tmp_path, HF_ENDPOINT=hub, HF_HUB_CACHE=str(tmp_path / "hub"))
    assert output == ["ENCODER_NOT_DOWNLOADED"]


@pytest.mark.slow
@pytest.mark.usefixtures("without_8_bits")
def test_our_export_of_the_default_is_the_same_encoder(
    original_folder, default_encoder, load, texts, reference
):
    encoder = load(original_folder)
    assert encoder.info.fingerprint == default_encoder.info.fingerprint
    vectors = encoder.encode(texts).vectors
    np.testing.assert_allclose(np.delete(vectors, 2, 0), np.delete(reference, 2, 0), atol=2e-6)
    np.testing.assert_array_equal([encoder.encode([text]).vectors[0] for text in texts], vectors)


@pytest.mark.slow
def test_a_model_with_a_dense_module_is_exported_whole(original_folder, load, tmp_path, texts, reference_of):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
    from transformers import BertConfig, BertModel

    torch.manual_seed(0)
    bare, folder = tmp_path / "bare", tmp_path / "dense"
    config = BertConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32)
    BertModel(config).save_pretrained(bare)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(Path(original_folder, name), bare)
    modules = [Transformer(str(bare), max_seq_length=64), Pooling(16, "max"), Dense(16, 8)]
    SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)

    encoder = load(folder)
    assert (encoder.info.dimension, encoder.info.max_tokens, encoder.info.pooling) == (8, 64, "max+dense")
    vectors = encoder.encode(texts).vectors
    expected = reference_of(folder, texts)
    # The reference cuts a longer text off, where Snowsift reads it in pieces.
    fits = [len(modules[0].tokenizer(text).input_ids) <= 64 for text in texts]
    assert sum(fits) > 3
    np.testing.assert_allclose(vectors[fits], expected[fits], atol=2e-6)
    np.testing.assert_array_equal([encoder.encode([text]).vectors[0] for text in texts], vectors)
