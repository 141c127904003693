"""A text model so small that its vectors can be worked out by hand: a token's is a row of TABLE."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WORDS = ["[UNK]", "cat", "dog", "fish", "red", "green", "blue", "the"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)


def rows_of(text):
    return TABLE[[WORDS.index(word) if word in WORDS else 0 for word in text.split()]]


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def write_tokenizer(folder):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    write_json(folder / "tokenizer.json", tokenizer)


def add_special_tokens(folder, first, last):
    """Make the tokenizer put these words around every text, like [CLS] and [SEP]."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    first, last = ([word, WORDS.index(word)] for word in (first, last))
    tokenizer["post_processor"] = {"type": "BertProcessing", "cls": first, "sep": last}
    write_json(folder / "tokenizer.json", tokenizer)


def write_modules(folder, *names):
    """Write modules.json, with the first module's files at the top."""
    paths = ["", *(f"{number}_{name}" for number, name in enumerate(names[1:], 1))]
    types = (f"sentence_transformers.models.{name}" for name in names)
    modules = [{"path": path, "type": each} for path, each in zip(paths, types, strict=True)]
    write_json(folder / "modules.json", modules)


def write_tensors(folder, **tensors):
    from safetensors.numpy import save_file

    folder.mkdir(parents=True, exist_ok=True)
    named = {name.replace("_", "."): tensor for name, tensor in tensors.items()}
    save_file(named, folder / "model.safetensors")


def write_folder(folder):
    write_tokenizer(folder)
    write_json(folder / "config.json", {"model_type": "bert"})
    write_weights(folder)
    return folder


def write_weights(
    folder, table=TABLE, inputs=("input_ids",), output="tokens", quantised=False, external=None
):
    nodes = [helper.make_node("Gather", ["table", inputs[0]], ["rows" if quantised else output])]
    if quantised:
        parts = ["bytes", "scale", "zero"]
        nodes.append(helper.make_node("DynamicQuantizeLinear", ["rows"], parts))
        nodes.append(helper.make_node("DequantizeLinear", parts, [output]))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "m"]) for name in inputs],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", "m", table.shape[1]])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
    onnx.save(
        model,
        folder / "model.onnx",
        save_as_external_data=bool(external),
        location=external,
        size_threshold=0,
    )
