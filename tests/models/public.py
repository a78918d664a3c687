"""Public models, as their own libraries load them."""

import timm
import torch
import transformers
from torch.nn import functional

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET = "timm/resnet18.a1_in1k"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
VIT = "google/vit-base-patch16-224"


class MiniLM(torch.nn.Module):
    """The mean of the tokens' vectors, scaled to length 1."""

    def __init__(self):
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(MINILM, add_pooling_layer=False)
        self.eval()

    def forward(self, input_ids, attention_mask):
        tokens = self.encoder(input_ids, attention_mask).last_hidden_state
        weights = attention_mask.unsqueeze(-1).float()
        return functional.normalize((tokens * weights).sum(1) / weights.sum(1).clamp(min=1e-9))


def resnet18():
    return timm.create_model(f"hf_hub:{RESNET}", pretrained=True).eval()


def embedding_table():
    """The mean of some of a million rows."""
    weight = torch.rand(1_000_000, 128, generator=torch.Generator().manual_seed(0))
    return torch.nn.EmbeddingBag.from_pretrained(weight, mode="mean").eval()
