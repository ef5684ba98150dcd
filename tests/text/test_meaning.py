"""The tokenizer `semantic`, with its real model."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from huggingface_hub import hf_hub_download
from support import command

import sqlnb
from sqlnb.text import embedding
from sqlnb.text.meaning import _embedder
from sqlnb.text.tokenizers import TOKENIZERS

pytestmark = pytest.mark.usefixtures("semantic_model")

SEMANTIC = TOKENIZERS["semantic"]
TEXTS = [f"parcel {n} is {'very ' * (n % 7) ** 3}late" for n in range(30)]


def meaning(text):
    return {
        int(token[2:]) for token in SEMANTIC.tokens(text) if SEMANTIC.show(token) == "(meaning)"
    }


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "onnx").mkdir()
    for name in embedding.CHECKSUMS:
        path = hf_hub_download(embedding.REPOSITORY, name, revision=embedding.REVISION)
        (tmp_path / name).symlink_to(path)
    return tmp_path


def test_a_paraphrase_with_no_known_word_is_answered(db):
    with sqlnb.Classifier(db, tokenizer="semantic") as nb:
        nb.train_many([("I was charged twice", "billing"), ("my parcel is late", "delivery")])
        assert nb.classify("duplicate payment").label == "billing"
        explanation = nb.explain("package never arrived")
    assert (explanation.prediction.label, explanation.prediction.known) == ("delivery", 0)
    assert explanation.labels[0].tokens["(meaning)"] > 1


def test_the_tokens_are_part_of_the_stored_format():
    found = meaning("my parcel is late")
    assert len(found) == 128
    assert sorted(found)[:12] == [25, 71, 134, 174, 184, 215, 247, 327, 361, 432, 451, 475]
    assert meaning("my pаr\u200bcel is láte") == found
    assert embedding.CHECKSUMS["onnx/model.onnx"].startswith(SEMANTIC.version.split("-")[1])


def test_tokens_depend_on_neither_batch_nor_thread():
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(SEMANTIC.tokens, TEXTS)) == list(SEMANTIC.tokens_of_many(TEXTS))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_worker_forked_while_the_model_loads_gives_the_same_tokens():
    expected = list(SEMANTIC.tokens_of_many(TEXTS[:3]))
    with _embedder(os.getpid())._loading, multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(SEMANTIC.tokens, TEXTS[:3]).get(60) == expected


def test_offline_it_needs_a_folder(folder, sqlite):
    train = ["train", "--db", sqlite, "--tokenizer", "semantic", "--label", "a"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "empty")}
    refused = command(*train, input="hello", env=offline, status=1)
    assert embedding.FOLDER_VARIABLE in refused.stderr
    command(*train, input="hello", env=offline | {embedding.FOLDER_VARIABLE: str(folder)})


def test_a_missing_or_different_file_is_refused(folder, monkeypatch):
    monkeypatch.setenv(embedding.FOLDER_VARIABLE, str(folder))
    (folder / "onnx/model.onnx").unlink()
    with pytest.raises(sqlnb.InputError, match=r"cannot read .*model\.onnx.*hf download"):
        embedding.Embedder().embed(["hello"])
    (folder / "onnx/model.onnx").write_text("another model")
    with pytest.raises(sqlnb.InputError, match=r"model\.onnx is not the file"):
        embedding.Embedder().embed(["hello"])


def test_without_the_extra_the_error_names_it():
    script = """import sys, sqlnb
sys.modules["onnxruntime"] = None
sqlnb.Classifier(":memory:", tokenizer="semantic").train("hello", "a")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'InputError: The semantic tokenizer needs the "semantic" extra' in done.stderr
