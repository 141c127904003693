"""Saves models and their own libraries' vectors: python peer_embeddings.py FOLDER

It reads FOLDER/texts.json, and needs sentence-transformers and model2vec but not Suffuse.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FROM_HUB = {
    "Xenova/all-MiniLM-L6-v2": MINILM,
    MINILM: MINILM,
    (name := "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"): name,
}
MODES = ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
PROMPT = {"prompts": {"query": "Find this: "}, "default_prompt_name": "query"}


def own_models():
    network = modules.Transformer(MINILM, max_seq_length=256)
    layers = [
        modules.Dense(384, 64),
        modules.Dense(64, 32, activation_function=torch.nn.GELU(), use_residual=True),
        modules.LayerNorm(32),
        modules.Dense(32, 16, bias=False, activation_function=None),
        modules.Normalize(),
    ]
    stacked = [network, modules.Pooling(384, "cls"), *layers]
    yield "layers", SentenceTransformer(modules=stacked, truncate_dim=12, **PROMPT)
    pooled = [network, modules.Pooling(384, MODES, include_prompt=False)]
    yield "poolings", SentenceTransformer(modules=pooled, **PROMPT)
    static = modules.StaticEmbedding(network.tokenizer, embedding_dim=16)
    static.tokenizer.no_truncation()
    yield "static", SentenceTransformer(modules=[static], **PROMPT)
    tokenizer = Tokenizer.from_str(static.tokenizer.to_str())
    rng, n = np.random.default_rng(0), tokenizer.get_vocab_size()
    table, mapping = rng.normal(size=(500, 16)).astype(np.float32), rng.integers(500, size=n)
    yield "model2vec", StaticModel(table, tokenizer, weights=rng.random(n), token_mapping=mapping)


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    texts = json.loads((folder / "texts.json").read_text())
    vectors = {name: SentenceTransformer(hub).encode(texts) for name, hub in FROM_HUB.items()}
    for name, model in own_models():
        model.save_pretrained(str(folder / name))
        vectors[str(folder / name)] = model.encode(texts)
    (folder / "vectors.json").write_text(json.dumps({k: v.tolist() for k, v in vectors.items()}))
