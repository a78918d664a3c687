"""Small modules, exported at one shape and run at others."""

import collections
import json
import math
import warnings

import opserve
import pytest
import safetensors
import tokenizers
import torch
import transformers
from opserve.exporting import ExportError, ExportWarning
from opserve.exporting.aten import SIGNATURES, rule_for
from opserve.exporting.hub import save_tokenizer
from torch import nn
from torch.nn import functional as F


class Function(nn.Module):
    """`body(self, x)`, with the given layers and parameters as members."""

    def __init__(self, body, **members):
        super().__init__()
        self.body = body
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, x):
        return self.body(self, x)


def trained(norm):
    for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    return norm


def residual_network():
    def body(m, x):
        x = F.max_pool2d(F.relu(m.stem(x), inplace=True), 3, 2, 1)
        x = F.hardswish(m.depthwise(x) + m.shortcut(x))
        x = F.leaky_relu(m.up(x), 0.2) * torch.sigmoid(x.mean((2, 3), keepdim=True))
        x = F.interpolate(F.avg_pool2d(m.groups(x), 2), scale_factor=2.0, mode="bilinear")
        return m.head(F.adaptive_avg_pool2d(x, 1).flatten(1))

    return Function(
        body,
        stem=nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1, bias=False), trained(nn.BatchNorm2d(16))),
        depthwise=nn.Conv2d(16, 16, 3, padding="same", groups=16),
        shortcut=nn.Sequential(nn.Conv2d(16, 16, 1), trained(nn.BatchNorm2d(16))),
        up=nn.Sequential(nn.ConvTranspose2d(16, 16, 2, 2), trained(nn.BatchNorm2d(16))),
        groups=nn.GroupNorm(4, 16),
        head=nn.Linear(16, 5),
    )


def transformer():
    def body(m, ids):
        x = m.tokens(ids) * math.sqrt(16) + m.positions[: ids.shape[1]]
        x = m.layer(x, src_key_padding_mask=ids == 0)
        return F.log_softmax(F.dropout(x, 0.5, m.training) @ m.tokens.weight.T, -1)

    return Function(
        body,
        tokens=nn.Embedding(50, 16),
        positions=nn.Parameter(torch.randn(40, 16)),
        layer=nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True),
    )


def decoder():
    def body(m, x):
        batch, length, _ = x.shape
        q, k, v = m.qkv(m.norm(x)).view(batch, length, 8, 4).transpose(1, 2).split([4, 2, 2], 1)
        angles = torch.arange(length)[:, None] * 0.1 ** torch.arange(2)
        first, second = q.chunk(2, -1)
        q = torch.cat([first * angles.cos() - second * angles.sin(), second], -1)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + torch.addmm(m.bias, mixed.transpose(1, 2).reshape(-1, 16), m.out).view(x.shape)
        return torch.einsum("bld,bmd->blm", F.silu(x), x).tril() / length

    return Function(
        body,
        norm=nn.RMSNorm(16),
        qkv=nn.Linear(16, 32, bias=False),
        out=nn.Parameter(torch.randn(16, 16)),
        bias=nn.Parameter(torch.randn(16)),
    )


def indexing():
    def body(m, x):
        x = x.clone()
        x[:, 1:3] += 1
        x = x * torch.arange(6.0).view(2, 3).T.reshape(6)[4]
        best = x.topk(2).indices
        picked = x[torch.arange(len(x))[:, None], best].masked_fill(best == 0, -math.inf)
        padded = F.pad(x[:, None], (1, 2), mode="reflect")[:, 0].sort(descending=True).values
        return picked, x.scatter(1, best, 0.0).cumsum(1), padded.long(), x[x > 0], x.max(1).indices

    return Function(body)


def frames():
    """Needs ops that PyTorch's own table does not decompose."""

    def body(m, x):
        x = x.view(len(x), 1, -1, 15)
        warped = F.grid_sample(x, m.grid.expand(len(x), -1, -1, -1), align_corners=False)
        return *torch.var_mean(x, -1), warped, torch.cdist(m.grid * x.mean(), m.grid, 1)

    return Function(body, grid=torch.rand(1, 3, 3, 2))


def images(batch, height, width):
    return torch.randn(batch, 3, height, width)


def ids(batch, length):
    tensor = torch.randint(1, 50, (batch, length))
    tensor[1:, 2:] = 0
    return tensor


# A module, a maker of its input, the example's sizes, and other sizes.
CASES = {
    "residual": (residual_network, images, (1, 32, 32), [(3, 45, 24), (1, 64, 64)]),
    "transformer": (transformer, ids, (1, 5), [(3, 40), (1, 1)]),
    "decoder": (decoder, lambda *sizes: torch.randn(*sizes, 16), (2, 6), [(1, 33), (4, 2)]),
    "indexing": (indexing, torch.randn, (3, 6), [(1, 9), (5, 4)]),
    "frames": (frames, torch.randn, (2, 45), [(3, 45)]),
    "bags": (lambda: nn.EmbeddingBag(50, 8, padding_idx=0), ids, (1, 3), [(4, 7)]),
    "half": (
        lambda: nn.Sequential(nn.Conv1d(2, 4, 3), nn.Tanh()).half(),
        lambda batch, length: torch.randn(batch, 2, length).half(),
        (2, 8),
        [(3, 20)],
    ),
}


def graph_of(path):
    with safetensors.safe_open(path, "pt") as file:
        return json.loads(file.metadata()["opserve.graph"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.safetensors"


def assert_serves(path, module, inputs):
    with opserve.serve("--models", path.parent, "--threads", "2") as client, torch.no_grad():
        for tensor in inputs:
            tolerance = 1e-2 if tensor.dtype is torch.float16 else 1e-4
            got, want = client.model("m")(tensor), module.eval()(tensor)
            torch.testing.assert_close(got, want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_a_module_runs_at_other_shapes(name, path):
    make_module, make_input, example, others = CASES[name]
    module = make_module()
    with warnings.catch_warnings():
        warnings.simplefilter("error", ExportWarning)
        opserve.export(module, (make_input(*example),), path)
    assert module.training
    assert_serves(path, module, [make_input(*sizes) for sizes in others])

    ops = collections.Counter(node["op"] for node in graph_of(path)["nodes"])
    if name == "residual":
        assert (ops["batch_norm"], ops["group_norm"]) == (1, 1)  # a transposed one is not folded
    if name == "transformer":
        assert (ops["scaled_dot_product_attention"], ops["layer_norm"], ops["linear"]) == (1, 2, 4)


def test_arguments_and_outputs_keep_their_names(path):
    class Named(nn.Module):
        def forward(self, x, pair, scale=2, *, mask=None):
            return {"sum": (x + pair[0] * pair[1]) * scale * mask, "x": x, "none": None}

    x = torch.randn(1, 3)
    shapes = {"x": {0: torch.export.Dim("rows", max=9)}, "mask": ("rows", None)}
    opserve.export(Named(), (x, (x[0], x[0]), 3), path, {"mask": x}, shapes)
    with opserve.serve("--models", path.parent) as client:
        model = client.model("m")
        assert list(model.description["inputs"]) == ["x", "pair.0", "pair.1", "mask"]
        assert model.description["dims"] == {"rows": {"min": 1, "max": 9}}
        assert model.description["outputs"]["sum"]["shape"] == ["rows", 3]
        x = torch.randn(4, 3)
        torch.testing.assert_close(model(x, x[0], x[1], mask=x), ((x + x[0] * x[1]) * 3 * x, x))


def test_a_branch_on_a_size_is_refused_where_it_was_not_traced(path):
    module = Function(lambda m, x: x + 1 if x.shape[1] % 2 else x - 1)
    opserve.export(module, (torch.zeros(2, 3),), path)
    assert_serves(path, module, [torch.zeros(3, 7)])
    with (
        opserve.serve("--models", path.parent) as client,
        pytest.raises(opserve.Error, match=r"needs .*x_1.* but here batch is 2, x_1 is 4"),
    ):
        client.model("m")(torch.zeros(2, 4))


def test_a_branch_on_a_batch_of_one_raises_the_minimum(path):
    with pytest.warns(ExportWarning, match="batch must be at least 2"):
        opserve.export(Function(lambda m, x: x if len(x) == 1 else -x), (torch.ones(3, 2),), path)
    assert graph_of(path)["dims"]["batch"]["min"] == 2


def test_every_missing_op_is_named_and_the_old_file_stays(path):
    path.write_text("old")
    module = Function(lambda m, x: torch.lgamma(x) + torch.rand_like(x) + torch.linalg.inv(x))
    with pytest.raises(ExportError, match=r"(?s)lgamma.*rand.*linalg_inv"):
        opserve.export(module, (torch.eye(2),), path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")


def test_a_file_that_differs_from_the_module_is_not_written(path):
    module = Function(lambda m, x: x + 1 if torch.compiler.is_exporting() else x)
    with pytest.raises(ExportError, match="values differ by up to 1"):
        opserve.export(module, (torch.ones(2),), path)
    assert not list(path.parent.iterdir())


def test_no_server_is_needed(path, monkeypatch):
    monkeypatch.delenv("OPSERVE_BIN", raising=False)
    monkeypatch.setenv("PATH", "")
    steps = []
    opserve.export(nn.Linear(2, 2), torch.ones(1, 2), path, progress=steps.append)
    assert "not checked" in steps[-1]
    assert graph_of(path)["inputs"] == {"input": {"dtype": "float32", "shape": ["batch", 2]}}


def test_the_tokenizer_prepares_text_as_the_sentence_model_does(tmp_path):
    config = {"max_seq_length": 2, "do_lower_case": True}
    (tmp_path / "sentence_bert_config.json").write_text(json.dumps(config))
    cased = tokenizers.Tokenizer(tokenizers.models.WordLevel({"pad": 0, "a": 1, "A": 2}, "pad"))
    cased.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=cased, pad_token="pad")
    save_tokenizer(str(tmp_path), tokenizer, tmp_path / "m.tokenizer.json")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert [text.ids for text in saved.encode_batch(["A a A", "A"])] == [[1, 1], [1, 0]]


def test_every_op_is_reached_from_aten():
    import torch.ao.quantization.fx._decomposed  # defines the quantize ops

    reached = set()
    for name in torch._C._dispatch_get_all_op_names():
        namespace, _, full = name.partition("::")
        packet, _, overload = full.partition(".")
        if namespace in ("aten", "quantized_decomposed"):
            ops = getattr(getattr(torch.ops, namespace), packet)
            reached.add(getattr(rule_for(getattr(ops, overload or "default")), "op", None))
    assert SIGNATURES.keys() - reached == {"stablehlo_gather"}
