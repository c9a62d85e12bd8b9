"""SigLIP 2, which puts pictures and words of many languages into one space.

Tschannen et al., "SigLIP 2", 2025.
"""

import itertools
import unicodedata
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from imgsom.errors import UsageError
from imgsom.models.graph import Weights, WeightsFile
from imgsom.models.mobilenet import MOBILENET
from imgsom.models.runtime import start_session
from imgsom.models.spec import IMAGE_MODEL, BuiltIn, ModelSpec, Original, missing_files, register
from imgsom.models.tokenizer import Tokenizer, compact_tokenizer
from imgsom.models.transformer import Transformer

SIDE, WIDTH, HEADS, LAYERS = 224, 768, 12, 12
# The tokens that each layer merges away, of 196. The first layers cannot yet tell what is alike.
MERGES = (0, 0, 0, 0, 16, 20, 20, 30, 20, 16, 0, 0)

WEIGHTS = Original(
    "model.safetensors",
    1_500_800_904,
    "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
_VOCABULARY = Original(
    "tokenizer.json", 34_363_039, "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322"
)
_TEXT_MODEL, _TOKENIZER = "text.onnx", "text.npz"
_TOKEN_TABLE, _ROW_CHECKSUMS = "tokens.table", "text.checksums"
_ENTRY = np.dtype([("scale", np.float32, (1,)), ("row", np.int8, (WIDTH,))])
_ROWS_AT_ONCE = 16_000
_TEXT_TOKENS, _PADDING, _END = 64, 0, 1
_MOST_LETTERS = 1024  # more never fit, and are refused before they are tokenized


def build_image_tower(
    path: Path,
    weights: Weights,
    merges: Sequence[int] = MERGES,
    *,
    side: int = SIDE,
    heads: int = HEADS,
    quantized: bool = True,
    step: Callable[[], None] = lambda: None,
) -> None:
    """Write the model that turns a picture (1, 3, side, side), in -1 to 1, into a unit vector."""
    tower = Transformer(
        path, lambda name: weights(f"vision_model.{name}"), heads, quantized=quantized
    )
    tokens = len(tower.weights("embeddings.position_embedding.weight"))
    x = tower.layers(tower.patches("pixels", side), tokens, merges, step)
    x = _probe(tower, tower.norm(x, "post_layernorm"))
    y = tower.linear(tower.norm(x, "head.layernorm"), *tower.affine("head.mlp.fc1"))
    x = tower.add("Add", x, tower.linear(tower.gelu(y), *tower.affine("head.mlp.fc2")))
    tower.save({"pixels": [1, 3, side, side]}, tower.add("LpNormalization", x))


def _probe(tower: Transformer, x: str) -> str:
    """A learned token attends over the others.

    Its query is a constant, so it folds into the keys' matrix, and values are made of each head's
    weighted mean of the tokens: the same result, with no product that grows with their number.
    """
    to_query, to_key, to_value = np.split(tower.weights("head.attention.in_proj_weight"), 3)
    query_bias, _, value_bias = np.split(tower.weights("head.attention.in_proj_bias"), 3)
    query = to_query @ tower.weights("head.probe").ravel() + query_bias
    by_head = tower.heads, len(query) // tower.heads, len(query)
    to_score = (query[:, None] * to_key).reshape(by_head).sum(axis=1) / np.sqrt(by_head[1])
    scores = tower.add("Gemm", tower.constant(to_score), x, transB=1)
    means = tower.reshape(
        tower.add("MatMul", tower.attention_weights(scores), x), tower.heads, 1, -1
    )
    values = tower.add("MatMul", means, tower.constant(to_value.reshape(by_head).mT))
    matrix, bias = tower.affine("head.attention.out_proj")
    return tower.linear(tower.reshape(values, 1, -1), matrix, bias + value_bias @ matrix)


def build_text_tower(
    path: Path,
    weights: Weights,
    layers: int = LAYERS,
    *,
    heads: int = HEADS,
    quantized: bool = True,
    step: Callable[[], None] = lambda: None,
) -> None:
    """Write the model that turns a text's rows of the token table into a unit vector."""
    tower = Transformer(
        path, lambda name: weights(f"text_model.{name}"), heads, quantized=quantized
    )
    places = tower.weights("embeddings.position_embedding.weight")
    x = tower.add("Add", "tokens", tower.constant(places))
    x = tower.layers(x, len(places), [0] * layers, step)
    last = tower.norm(tower.add("Gather", x, tower.integers([-1])), "final_layer_norm")
    vector = tower.add("LpNormalization", tower.linear(last, *tower.affine("head")))
    tower.save({"tokens": places.shape}, vector)


def _write_token_table(folder: Path, weights: WeightsFile) -> None:
    """Each token's row as bytes with a scale, in a file of which a query reads only its rows.

    So each row has its own checksum.
    """
    name = "text_model.embeddings.token_embedding.weight"
    tokens, checksums = weights.shapes[name][0], []
    with (folder / _TOKEN_TABLE).open("wb") as file:
        for start in range(0, tokens, _ROWS_AT_ONCE):
            rows = weights(name, slice(start, min(start + _ROWS_AT_ONCE, tokens)))
            entries = np.empty(len(rows), _ENTRY)
            entries["scale"] = scales = np.abs(rows).max(axis=1, keepdims=True) / 127
            entries["row"] = np.rint(rows / scales)
            file.write(entries.tobytes())
            checksums.append(_checksums(entries))
    (folder / _ROW_CHECKSUMS).write_bytes(np.concatenate(checksums).tobytes())


def _checksums(entries: np.ndarray) -> np.ndarray:
    return np.array([zlib.crc32(entry.tobytes()) for entry in entries], np.uint32)


def _convert(
    originals: Mapping[str, Path], folder: Path, report: Callable[[int, int], None]
) -> None:
    done = itertools.count(1)

    def step() -> None:
        report(next(done), 2 * LAYERS + 2)

    weights = WeightsFile(originals[WEIGHTS.name])
    build_image_tower(folder / IMAGE_MODEL, weights, step=step)
    build_text_tower(folder / _TEXT_MODEL, weights, step=step)
    _write_token_table(folder, weights)
    step()
    compact_tokenizer(originals[_VOCABULARY.name], folder / _TOKENIZER)
    step()


class TextEncoder:
    """Turns a text into a vector. Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer(folder / _TOKENIZER)
        self._table = np.memmap(folder / _TOKEN_TABLE, _ENTRY, "r")
        self._checksums = np.fromfile(folder / _ROW_CHECKSUMS, np.uint32)
        self._session = start_session(folder / _TEXT_MODEL)

    def __call__(self, text: str) -> np.ndarray:
        tokens = self.tokens(text)
        entries = self._table[tokens]
        if not np.array_equal(_checksums(entries), self._checksums[tokens]):
            raise missing_files(SIGLIP.name)
        return self._session.run(None, {"tokens": entries["row"] * entries["scale"]})[0][0]

    def tokens(self, text: str) -> list[int]:
        """As the model learned them: lower case, closed by the end token, and padded."""
        text = " ".join(text.split())
        if len(text) > _MOST_LETTERS:
            raise _too_long()
        if all(unicodedata.category(letter) in {"Cc", "Cf", "Zs"} for letter in text):
            raise UsageError('The text is empty. Say what to look for, as in "a dog on the beach".')
        # File names on macOS, and text pasted from them, keep accents apart from their letters.
        tokens = [*self._tokenizer.encode(unicodedata.normalize("NFC", text).lower()), _END]
        if len(tokens) > _TEXT_TOKENS:
            raise _too_long()
        return tokens + [_PADDING] * (_TEXT_TOKENS - len(tokens))


def _too_long() -> UsageError:
    return UsageError(
        f"The text is too long: the model reads {_TEXT_TOKENS - 1} tokens, "
        "which is about 50 words of English. Shorten it."
    )


SIGLIP = register(
    BuiltIn(
        ModelSpec(
            "siglip",
            WEIGHTS.sha256,
            SIDE,
            mean=(0.5, 0.5, 0.5),
            std=(0.5, 0.5, 0.5),
            dimensions=WIDTH,
            recipe=1,
            forerunner=MOBILENET,
        ),
        repository="google/siglip2-base-patch16-224",
        commit="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        originals=(WEIGHTS, _VOCABULARY),
        rate=10,
        convert=_convert,
        load_text_encoder=TextEncoder,
    )
)
