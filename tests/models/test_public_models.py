"""Public models, from their own weights, at shapes other than the exported ones."""

import os
import subprocess
import sys

import opserve
import pytest
import tokenizers
import torch
import transformers

from tests.models import public

TEXTS = ["A quiet and very moving film about two brothers.", "Dull.", "So long and slow. " * 20]

larger = pytest.mark.skipif(not os.environ.get("ALL_MODELS"), reason="set ALL_MODELS=1 to run it")


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def assert_equal(got, want):
    print(f"{list(got.shape)}: off by at most {(got - want).abs().max():.1e}")
    torch.testing.assert_close(got, want, rtol=0, atol=1e-4)


def export_by_command(source, folder):
    command = [sys.executable, "-m", "opserve", "export", source, "-o", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "checking against PyTorch" in done.stderr
    return source.partition("/")[2]


def batches(folder, name):
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / f"{name}.tokenizer.json"))
    for texts in (TEXTS, TEXTS[1:2], ["word " * 1000]):
        encoded = tokenizer.encode_batch(texts)
        yield [
            torch.tensor([getattr(one, key) for one in encoded])
            for key in ("ids", "attention_mask")
        ]


def test_minilm(tmp_path):
    name = export_by_command(public.MINILM, tmp_path)
    assert (tmp_path / "tokenizer.json").is_file()
    reference = public.MiniLM()
    with opserve.serve("--models", tmp_path) as client:
        for ids, mask in batches(tmp_path, name):
            assert_equal(client.model(name)(ids, mask), reference(ids, mask))


def test_resnet18(tmp_path):
    module = public.resnet18()
    opserve.export(module, (torch.randn(1, 3, 224, 224),), tmp_path / "resnet.safetensors")
    with opserve.serve("--models", tmp_path) as client:
        for shape in ((1, 3, 224, 224), (3, 3, 160, 201), (1, 3, 32, 32)):
            images = torch.randn(shape)
            assert_equal(client.model("resnet")(images), module(images))


@larger
def test_distilbert(tmp_path):
    name = export_by_command(public.DISTILBERT, tmp_path)
    reference = transformers.AutoModelForSequenceClassification.from_pretrained(public.DISTILBERT)
    with opserve.serve("--models", tmp_path) as client:
        for ids, mask in batches(tmp_path, name):
            assert_equal(client.model(name)(ids, mask), reference(ids, mask).logits)


@larger
def test_vit(tmp_path):
    name = export_by_command(public.VIT, tmp_path)
    reference = transformers.AutoModelForImageClassification.from_pretrained(public.VIT)
    images = torch.randn(3, 3, 224, 224)
    with opserve.serve("--models", tmp_path) as client:
        assert_equal(client.model(name)(images), reference(images).logits)


@larger
def test_embedding_table(tmp_path):
    module = public.embedding_table()
    opserve.export(module, (torch.randint(1_000_000, (1, 64)),), tmp_path / "table.safetensors")
    with opserve.serve("--models", tmp_path) as client:
        for shape in ((1, 1), (33, 200)):
            ids = torch.randint(1_000_000, shape)
            assert_equal(client.model("table")(ids), module(ids))
