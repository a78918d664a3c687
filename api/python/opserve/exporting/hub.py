"""Exporting a Hugging Face model by its name or folder."""

import contextlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers
from tokenizers import normalizers
from torch.nn import functional
from transformers.utils import cached_file

from . import export, replacing
from .dims import UNBOUNDED
from .errors import ExportError

Progress = Callable[[str], object]

# A checkpoint with one of these heads is exported with it. Any other gives its hidden states.
HEADS = (
    "SequenceClassification",
    "TokenClassification",
    "QuestionAnswering",
    "ImageClassification",
)
EXAMPLE_TEXTS = ["A short sentence.", "A second sentence, so that the first one needs padding."]


def find_file(source: str, name: str) -> Path | None:
    found = cached_file(source, name, _raise_exceptions_for_missing_entries=False)
    return Path(found) if found else None


def read_json(source: str, name: str) -> Any:
    path = find_file(source, name)
    return json.loads(path.read_text()) if path else None


class Pooling(torch.nn.Module):  # type: ignore[misc]
    """From a vector for each token to one for the sentence. Several modes are joined."""

    KEYS = (
        ("cls", "cls_token"),
        ("max", "max_tokens"),
        ("mean", "mean_tokens"),
        ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"),
        ("weightedmean", "weightedmean_tokens"),
        ("lasttoken", "lasttoken"),
    )

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        named = config.get("pooling_mode")
        flagged = [mode for mode, key in self.KEYS if config.get(f"pooling_mode_{key}")]
        self.modes = [named] if isinstance(named, str) else named or flagged
        if not self.modes or not set(self.modes) <= dict(self.KEYS).keys():
            raise ExportError(f"the model's pooling is not known: {config}")

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        pooled = [
            self.pool(mode, tokens, mask.unsqueeze(-1).to(tokens.dtype)) for mode in self.modes
        ]
        return torch.cat(pooled, -1) if len(pooled) > 1 else pooled[0]

    def pool(self, mode: str, tokens: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        if mode == "max":
            return tokens.masked_fill(weights == 0, -1e9).amax(1)
        if mode in ("weightedmean", "lasttoken"):
            weights = weights * torch.arange(1, tokens.shape[1] + 1).unsqueeze(-1)
        if mode in ("cls", "lasttoken"):  # the first or last that is not padding
            chosen = weights.argmax(1, keepdim=True).expand(-1, -1, tokens.shape[2])
            return tokens.gather(1, chosen).squeeze(1)
        count = weights.sum(1).clamp(min=1e-9)
        return (tokens * weights).sum(1) / (count.sqrt() if "sqrt" in mode else count)


class Normalize(torch.nn.Module):  # type: ignore[misc]
    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return functional.normalize(vectors, dim=-1)


def dense_layer(source: str, folder: str) -> torch.nn.Module:
    config = read_json(source, f"{folder}/config.json")
    weights = find_file(source, f"{folder}/model.safetensors")
    activation = getattr(torch.nn, config["activation_function"].rpartition(".")[2], None)
    if not weights or not activation:
        raise ExportError(f"{folder} needs a model.safetensors, and an activation from torch.nn")
    layer = torch.nn.Linear(config["in_features"], config["out_features"], config["bias"])
    stored = safetensors.torch.load_file(weights)
    layer.load_state_dict({name.removeprefix("linear."): data for name, data in stored.items()})
    return torch.nn.Sequential(layer, activation())


class Wrapped(torch.nn.Module):  # type: ignore[misc]
    """The model's tensors by name or, if it has a sentence model's steps, its `embedding`."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.pooling: Pooling | None = None
        self.steps = torch.nn.Sequential()
        for step in read_json(source, "modules.json") or ():
            kind = step["type"].rpartition(".")[2]
            if kind == "Pooling":
                self.pooling = Pooling(read_json(source, f"{step['path']}/config.json") or {})
            elif kind in ("Dense", "Normalize"):
                self.steps.append(
                    dense_layer(source, step["path"]) if kind == "Dense" else Normalize()
                )
            elif kind not in ("Transformer", "Dropout"):
                raise ExportError(f"the sentence model has a step that is not known: {kind}")
        self.model = load_model(source, with_head=not self.pooling)
        self.eval()

    def forward(self, **inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = self.model(**inputs)
        if not self.pooling:
            return {name: one for name, one in outputs.items() if isinstance(one, torch.Tensor)}
        return {"embedding": self.steps(self.pooling(outputs[0], inputs["attention_mask"]))}


def load_model(source: str, with_head: bool) -> Any:
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    config.use_cache = False
    architecture = (config.architectures or [""])[0]
    head = next((head for head in HEADS if with_head and architecture.endswith(head)), None)
    loader = getattr(transformers, f"AutoModelFor{head}" if head else "AutoModel")
    model, report = loader.from_pretrained(
        source, config=config, trust_remote_code=False, output_loading_info=True
    )
    if any(key.startswith("pooler.") for key in report["missing_keys"]):
        model.pooler = None  # its weights would be random
    return (model.get_encoder() if config.is_encoder_decoder and not head else model).float()


def text_example(module: Wrapped, tokenizer: Any) -> dict[str, Any]:
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    taken = inspect.signature(module.model.forward).parameters
    encoded = tokenizer(EXAMPLE_TEXTS, padding=True, return_tensors="pt")
    # Token types part two texts, and a sentence model is given one.
    names = ["input_ids", "attention_mask"] + ([] if module.pooling else ["token_type_ids"])
    return {name: encoded[name] for name in names if name in encoded and name in taken}


def save_tokenizer(source: str, tokenizer: Any, path: Path) -> None:
    """Set to pad a batch, cut long texts and lower their case as the model's own pipeline does."""
    config = read_json(source, "sentence_bert_config.json") or {}
    backend = tokenizer.backend_tokenizer
    if config.get("do_lower_case"):
        own = [backend.normalizer] if backend.normalizer is not None else []
        backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
    longest = config.get("max_seq_length") or tokenizer.model_max_length
    backend.enable_truncation(min(longest, UNBOUNDED))
    backend.enable_padding(
        direction=tokenizer.padding_side,
        pad_id=tokenizer.pad_token_id,
        pad_token=tokenizer.pad_token,
    )
    with replacing(path) as draft:
        backend.save(str(draft))
    with contextlib.suppress(OSError):  # the name may be an earlier model's already
        path.with_name("tokenizer.json").symlink_to(path.name)


def image_example(config: Any) -> dict[str, Any]:
    size = getattr(config, "image_size", None) or 224
    height, width = size if isinstance(size, list | tuple) else (size, size)
    shape = (1, getattr(config, "num_channels", 3), height, width)
    return {"pixel_values": torch.randn(shape, generator=torch.Generator().manual_seed(0))}


def export_hub_model(source: str, path: Path, progress: Progress) -> list[Path]:
    """Writes the model file and, for a text model, NAME.tokenizer.json. Returns their paths."""
    progress(f"loading {source}")
    module = Wrapped(source)
    kind = module.model.main_input_name
    if kind == "pixel_values":
        return [export(module, (), path, image_example(module.model.config), progress=progress)]
    if kind != "input_ids":
        raise ExportError(f"{source} takes {kind}; call opserve.export with an example of that")
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    export(module, (), path, text_example(module, tokenizer), progress=progress)
    save_tokenizer(source, tokenizer, beside := path.with_suffix(".tokenizer.json"))
    return [path, beside]
