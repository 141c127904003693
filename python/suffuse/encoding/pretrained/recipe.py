"""Reads how a text model turns a text into a vector, from the files of sentence-transformers.

A ValueError raised here gives only the reason. The embedder adds the model's name and a code.
"""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.bert import is_plain_bert
from suffuse.encoding.pretrained.layers import ACTIVATIONS, POOLINGS, Layer, Step
from suffuse.encoding.pretrained.network import SAFETENSORS
from suffuse.encoding.pretrained.sources import CONFIG, MODULES, Repository, Source, read_json

_TOKENIZER, _TOKENIZER_CONFIG, _CARD = "tokenizer.json", "tokenizer_config.json", "README.md"
_SENTENCE_CONFIG, _MODEL_CONFIG = "sentence_bert_config.json", "config_sentence_transformers.json"
_ONNX = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_HUB_NAME = r"\w[\w.-]*/\w[\w.-]*"
# The memory for attention grows with the square of the length.
_DEFAULT_MAX_TOKENS, _MAX_TOKENS = 512, 2048
# The settings that are reproduced only if they are absent or have these values.
_FIXED_SETTINGS: dict[str, dict[str, Any]] = {
    "model": {"model_type": "SentenceTransformer"},
    "Transformer": {
        "transformer_task": "feature-extraction",
        "module_output_name": "token_embeddings",
        "modality_config": {
            "text": {"method": "forward", "method_output_name": "last_hidden_state"}
        },
        "processing_kwargs": {},
    },
    "layer": {
        "module_input_name": "sentence_embedding",
        "module_output_name": "sentence_embedding",
    },
}


class Options(NamedTuple):
    """What the user says about a model. It takes precedence over the model's files."""

    pooling: str | None = None
    max_tokens: int | None = None
    image_size: int | None = None


@dataclass(frozen=True)
class Recipe(
    Stored,
    kind="text_recipe",
    keys="weights tokenizer is_static max_tokens reads_all lower_case prompt pools_prompt "
    "poolings layers max_width",
):
    """The steps from a text to its vector. A saved model keeps them, whatever the hub says later.

    `weights` and `tokenizer` name files. A text of over `max_tokens` is cut into chunks, of which
    only the first is used unless `reads_all`. `poolings` is empty if the model states none.
    """

    weights: str
    tokenizer: str
    is_static: bool = False
    max_tokens: int = 0
    reads_all: bool = True
    lower_case: bool = False
    prompt: str = ""
    pools_prompt: bool = True
    poolings: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    max_width: int | None = None

    @property
    def files(self) -> list[str]:
        """The files that the network is loaded from."""
        needs_config = not self.is_static and self.weights.endswith(SAFETENSORS)
        return [self.tokenizer, self.weights, *([self.config] if needs_config else [])]

    @property
    def config(self) -> str:
        """The file that describes the architecture."""
        return posixpath.join(posixpath.dirname(self.tokenizer), CONFIG)

    def load_layers(self) -> Step:
        """Return the function from pooled vectors to the model's vectors."""
        steps = [layer.load() for layer in self.layers]

        def apply(vectors: Any) -> Any:
            for step in steps:
                vectors = step(vectors)
            return vectors[:, : self.max_width]

        return apply


class _Module(NamedTuple):
    """An entry of modules.json: the name of a class, and the folder of its files."""

    name: str
    folder: str = ""

    def file(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))


_TRANSFORMER, _POOLING = _Module("Transformer"), _Module("Pooling", "1_Pooling")
_STATIC = _Module("StaticEmbedding")


def read_recipe(source: Source, options: Options) -> Recipe:
    """Return the steps that sentence-transformers would take, or say why they cannot be taken."""
    first, *others = _modules([source])
    if first.name == _STATIC.name:
        if options != Options():
            raise ValueError("a static model takes neither pooling= nor max_tokens=")
        table, tokenizer = (_require(source, first.file(f)) for f in (SAFETENSORS, _TOKENIZER))
        return _with_last_steps(Recipe(table, tokenizer, is_static=True), [source], others)
    if first.name != _TRANSFORMER.name:
        raise _unsupported(f"module {first.name}")
    recipe = Recipe(_weights(source, first), _require(source, first.file(_TOKENIZER)))
    sources = _with_original(source, recipe, options)
    described, *others = _modules(sources)
    settings = _read(sources, described.file(_SENTENCE_CONFIG))
    _check_fixed(settings, "Transformer")
    pooling = _read(sources, _pooling_file(others))
    poolings = _poolings({"pooling_mode": options.pooling} if options.pooling else pooling)
    recipe = replace(
        recipe,
        max_tokens=options.max_tokens or _max_tokens(source, first, settings),
        lower_case=bool(settings.get("do_lower_case")),
        pools_prompt=pooling.get("include_prompt", True),
        poolings=poolings or _default_poolings(read_json(source, recipe.config)),
    )
    is_pooled_next = bool(others) and others[0].name == _POOLING.name
    return _with_last_steps(recipe, sources, others[is_pooled_next:])


def version_1_recipe(source: Source) -> Recipe:
    """Return the steps of a version 1 model file, which pinned all the settings that it used."""
    settings = read_json(source, _SENTENCE_CONFIG)
    return Recipe(
        _weights(source, _TRANSFORMER),
        _TOKENIZER,
        max_tokens=_max_tokens(source, _TRANSFORMER, settings),
        reads_all=False,
        lower_case=bool(settings.get("do_lower_case")),
        poolings=_poolings(read_json(source, _POOLING.file(CONFIG)), in_file_order=True),
    )


def _modules(sources: list[Source]) -> list[_Module]:
    """Read modules.json. Without it, folders such as 2_Dense show the modules."""
    if listed := _read(sources, MODULES):
        # A class from elsewhere keeps its full name, so that it matches no known module.
        names = (re.sub(r"^sentence_transformers\.(.*\.)?", "", each["type"]) for each in listed)
        return [_Module(name, each["path"]) for name, each in zip(names, listed, strict=True)]
    if read_json(sources[0], CONFIG).get("model_type") == "model2vec":
        return [_STATIC]
    folders = (re.match(r"([1-9])_([A-Z]\w+)(?=/)", file) for file in sources[0].files)
    return [
        _TRANSFORMER,
        *(_Module(name, f) for f, name in sorted({(m[0], m[2]) for m in folders if m})),
    ]


def _with_original(source: Source, recipe: Recipe, options: Options) -> list[Source]:
    """Add the original of a mirror that lacks settings. Raise an error if they stay unknown."""
    sources, lacking = [source], _lacking([source], options)
    # A whole model of sentence-transformers names the model that it was trained from instead.
    is_whole = {MODULES, _pooling_file(_modules(sources))} <= set(source.files)
    if lacking and not is_whole and (original := _original_name(source, recipe)):
        try:
            sources.append(Repository.find(original))
        except ValueError as error:
            raise _unknown(lacking, f"its original {original} cannot be read") from error
    # The defaults of sentence-transformers apply only if the file is known not to exist.
    lacking = _lacking(sources, options)
    if "pooling" in lacking and not _read(sources, MODULES) and sources[-1].confirm_absent(MODULES):
        del lacking["pooling"]
    if "max_tokens" in lacking and sources[-1].confirm_absent(lacking["max_tokens"]):
        del lacking["max_tokens"]
    if lacking:
        raise _unknown(lacking, "no copy can be downloaded")
    return sources


def _lacking(sources: list[Source], options: Options) -> dict[str, str]:
    """Return the options that are not given, each with the missing file that would state it."""
    first, *others = _modules(sources)
    files = {"pooling": _pooling_file(others), "max_tokens": first.file(_SENTENCE_CONFIG)}
    return {
        option: file
        for option, file in files.items()
        if getattr(options, option) is None and _holder(sources, file) is None
    }


def _unknown(lacking: dict[str, str], reason: str) -> ValueError:
    examples = {"pooling": ",pooling=MODE", "max_tokens": ",max_tokens=N"}
    modes = f" (MODE is one of {', '.join(POOLINGS)})" if "pooling" in lacking else ""
    return ValueError(
        f"it has no {' and no '.join(lacking.values())}, and {reason}; "
        f"append {''.join(examples[option] for option in lacking)!r} to its name{modes}"
    )


def _original_name(source: Source, recipe: Recipe) -> str | None:
    names = [read_json(source, recipe.config).get("_name_or_path")]
    if _CARD in source.files:
        from huggingface_hub import metadata_load

        card = metadata_load(source.path(_CARD)) or {}
        names = [*np.atleast_1d(card.get("base_model", [])), *names]
    hub_names = (str(name) for name in names if re.fullmatch(_HUB_NAME, str(name)))
    return next((name for name in hub_names if name != source.name), None)


def _weights(source: Source, module: _Module) -> str:
    for file in map(module.file, _ONNX):
        if file in source.files:
            return file
    file = module.file(SAFETENSORS)
    if file in source.files and is_plain_bert(read_json(source, module.file(CONFIG))):
        return file
    raise ValueError(
        f"it has no ONNX weights ({_ONNX[0]} or {_ONNX[1]}), and is no BERT with {SAFETENSORS}"
    )


def _max_tokens(source: Source, module: _Module, settings: dict[str, Any]) -> int:
    stated = settings.get("max_seq_length")
    stated = stated or read_json(source, module.file(_TOKENIZER_CONFIG)).get("model_max_length")
    if not stated or stated > 1e9:  # transformers writes 1e30 for "not known".
        stated = _DEFAULT_MAX_TOKENS
    positions = read_json(source, module.file(CONFIG)).get("max_position_embeddings") or 0
    return int(min(stated, positions if positions > 0 else _MAX_TOKENS, _MAX_TOKENS))


def _pooling_file(modules: list[_Module]) -> str:
    return next((each for each in modules if each.name == _POOLING.name), _POOLING).file(CONFIG)


def _poolings(settings: dict[str, Any], in_file_order: bool = False) -> tuple[str, ...]:
    """The modes are named by `pooling_mode`, or by flags such as `pooling_mode_cls_token`."""
    named = settings.get("pooling_mode")
    flags = [key for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    modes = [re.sub("^pooling_mode_|_tokens?$", "", name) for name in np.atleast_1d(named or flags)]
    if unknown := set(modes) - set(POOLINGS):
        raise ValueError(f"the pooling {unknown.pop()!r} is none of {', '.join(POOLINGS)}")
    return tuple(modes if named or in_file_order else sorted(modes, key=list(POOLINGS).index))


def _default_poolings(config: dict[str, Any]) -> tuple[str, ...]:
    architecture = (config.get("architectures") or [""])[0]
    is_causal = architecture.endswith("ForCausalLM") and config.get("is_causal", True)
    return ("lasttoken",) if is_causal else ()


def _with_last_steps(recipe: Recipe, sources: list[Source], modules: list[_Module]) -> Recipe:
    """Add the layers that follow the pooling, and the settings of the model as a whole."""
    settings = _read(sources, _MODEL_CONFIG)
    _check_fixed(settings, "model")
    return replace(
        recipe,
        prompt=(settings.get("prompts") or {}).get(settings.get("default_prompt_name")) or "",
        layers=tuple(_layer(sources, each) for each in modules if each.name != "Dropout"),
        max_width=settings.get("truncate_dim"),
    )


def _layer(sources: list[Source], module: _Module) -> Layer:
    if module.name not in ("Dense", "LayerNorm", "Normalize"):
        raise _unsupported(f"module {module.name}")
    settings = _read(sources, module.file(CONFIG))
    _check_fixed(settings, "layer")
    if module.name == "Normalize":
        return Layer(module.name)
    if (source := _holder(sources, file := module.file(SAFETENSORS))) is None:
        raise ValueError(f"it has no {file}, and weights in a pickle could run code")
    if module.name == "LayerNorm":
        return Layer(module.name, source.pin([file]))
    _require(source, module.file(CONFIG))
    function = settings.get("activation_function", "torch.nn.Tanh")
    if (activation := re.sub(r"^torch\.(.*\.)?", "", function)) not in ACTIVATIONS:
        raise _unsupported(f"activation {function}")
    return Layer(module.name, source.pin([file]), activation, bool(settings.get("use_residual")))


def _check_fixed(settings: dict[str, Any], part: str) -> None:
    for key, supported in _FIXED_SETTINGS[part].items():
        if settings.get(key) not in (None, supported):
            raise _unsupported(f"setting {key}={settings[key]!r}")


def _unsupported(what: str) -> ValueError:
    return ValueError(f"its {what} is not supported, so its vectors cannot be reproduced")


def _require(source: Source, file: str) -> str:
    if file not in source.files:
        raise ValueError(f"it has no {file}")
    return file


def _holder(sources: list[Source], file: str) -> Source | None:
    return next((source for source in sources if file in source.files), None)


def _read(sources: list[Source], file: str) -> Any:
    return read_json(_holder(sources, file) or sources[0], file)
