"""Builds the ONNX graph of BERT, for the many models of that architecture with no ONNX file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import require

_IR_VERSION, _OPSET = 8, 17


def is_plain_bert(config: dict[str, Any]) -> bool:
    """Whether `bert_graph` computes the model that this config of transformers describes."""
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not config.get("auto_map")  # The model has code of its own.
    )


def bert_graph(
    config: dict[str, Any], tensors: dict[str, NDArray[Any]]
) -> tuple[bytes, dict[str, NDArray[np.float32]]]:
    """Return a graph for texts without padding, and the weights that it declares as external."""
    require("onnx", "a BERT model without an ONNX file")
    graph = _Graph(config, tensors)
    words = graph.add("Gather", graph.weight("embeddings.word_embeddings.weight"), "input_ids")
    places = graph.add(
        "Gather", graph.weight("embeddings.position_embeddings.weight"), "position_ids"
    )
    types = graph.add(
        "Gather", graph.weight("embeddings.token_type_embeddings.weight"), "token_type_ids"
    )
    hidden = graph.add_and_norm(graph.add("Add", words, types), places, "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        attended = graph.attention(hidden, f"{layer}.attention.self")
        attended = graph.linear(attended, f"{layer}.attention.output.dense")
        hidden = graph.add_and_norm(attended, hidden, f"{layer}.attention.output")
        expanded = graph.gelu(graph.linear(hidden, f"{layer}.intermediate.dense"))
        reduced = graph.linear(expanded, f"{layer}.output.dense")
        hidden = graph.add_and_norm(reduced, hidden, f"{layer}.output")
    return graph.serialize(hidden), graph.weights


class _Graph:
    """A graph under construction. Methods take and return the names of its values."""

    def __init__(self, config: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> None:
        import onnx

        self._onnx, self._config = onnx, config
        self._tensors = {_current_name(name): tensor for name, tensor in tensors.items()}
        self._nodes: list[Any] = []
        self.weights: dict[str, NDArray[np.float32]] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def weight(self, name: str, transposed: bool = False) -> str:
        if (tensor := self._tensors.get(name)) is None:
            raise ValueError(f"its weights lack {name}")
        self.weights[name] = np.ascontiguousarray(tensor.T if transposed else tensor, np.float32)
        return name

    def linear(self, x: str, name: str) -> str:
        product = self.add("MatMul", x, self.weight(f"{name}.weight", transposed=True))
        return self.add("Add", product, self.weight(f"{name}.bias"))

    def add_and_norm(self, x: str, residual: str, name: str) -> str:
        scale, bias = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        total, epsilon = self.add("Add", x, residual), self._config.get("layer_norm_eps", 1e-12)
        return self.add("LayerNormalization", total, scale, bias, epsilon=float(epsilon))

    def gelu(self, x: str) -> str:
        erf = self.add("Erf", self.add("Div", x, self._number(2**0.5)))
        doubled = self.add("Mul", x, self.add("Add", erf, self._number(1)))
        return self.add("Mul", doubled, self._number(0.5))

    def attention(self, x: str, name: str) -> str:
        n_heads = self._config["num_attention_heads"]
        head_width = self._config["hidden_size"] // n_heads

        def heads(part: str, axes: list[int]) -> str:
            shape = self.add("Constant", value_ints=[0, 0, n_heads, head_width])
            split = self.add("Reshape", self.linear(x, f"{name}.{part}"), shape)
            return self.add("Transpose", split, perm=axes)

        scores = self.add("MatMul", heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1]))
        shares = self.add("Softmax", self.add("Div", scores, self._number(head_width**0.5)))
        mixed = self.add("MatMul", shares, heads("value", [0, 2, 1, 3]))
        by_token = self.add("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.add("Reshape", by_token, self.add("Constant", value_ints=[0, 0, -1]))

    def serialize(self, output: str) -> bytes:
        helper, tensor = self._onnx.helper, self._onnx.TensorProto
        inputs = [
            helper.make_tensor_value_info(name, tensor.INT64, ["texts", "tokens"])
            for name in ("input_ids", "position_ids", "token_type_ids")
        ]
        shape = ["texts", "tokens", self._config["hidden_size"]]
        outputs = [helper.make_tensor_value_info(output, tensor.FLOAT, shape)]
        weights = [
            tensor(
                name=name,
                dims=values.shape,
                data_type=tensor.FLOAT,
                data_location=tensor.EXTERNAL,
                external_data=[{"key": "location", "value": "memory"}],
            )
            for name, values in self.weights.items()
        ]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, weights)
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, ir_version=_IR_VERSION, opset_imports=opsets)
        return bytes(model.SerializeToString())

    def _number(self, value: float) -> str:
        return self.add("Constant", value_float=float(value))


def _current_name(name: str) -> str:
    """Checkpoints with a head have a prefix, and old ones use TensorFlow's names."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
