"""Writes all-MiniLM-L6-v2 to model.mlir, and a sentence with PyTorch's results to expected.npz."""

from pathlib import Path

import numpy as np
import torch
from torch_mlir import fx
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(torch.nn.Module):
    """An export takes and gives plain tensors."""

    def __init__(self):
        super().__init__()
        self.model = AutoModel.from_pretrained(NAME, attn_implementation="eager")

    def forward(self, tokens, mask):
        output = self.model(input_ids=tokens, attention_mask=mask)
        return output.last_hidden_state, output.pooler_output


model = Encoder().eval()
text = AutoTokenizer.from_pretrained(NAME)(
    "Never make a tensor that need not exist.",
    padding="max_length",
    max_length=128,
    return_tensors="pt",
)
inputs = text["input_ids"], text["attention_mask"]

# The importer finds only the buffers that are in the state dict.
for layer in model.modules():
    for name, buffer in list(layer.named_buffers(recurse=False)):
        layer.register_buffer(name, buffer.contiguous(), persistent=True)

module = fx.export_and_import(model, *inputs, output_type="linalg-on-tensors")
Path("model.mlir").write_text(str(module))

with torch.no_grad():
    hidden, pooled = model(*inputs)
np.savez("expected.npz", tokens=inputs[0], mask=inputs[1], hidden=hidden, pooled=pooled)
