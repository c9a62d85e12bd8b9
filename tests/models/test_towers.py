"""Tiny towers of random weights, against the same arithmetic written plainly in NumPy."""

import numpy as np
import onnx
import pytest

from imgsom.models.runtime import start_session
from imgsom.models.siglip import build_image_tower, build_text_tower

WIDTH, HEADS, LAYERS, PATCH, SIDE, TOKENS = 32, 4, 3, 4, 20, 25
RANDOM = np.random.default_rng(0)


def random_weights():
    def block(name, *norms):
        return {f"{name}.{norm}": (WIDTH,) for norm in norms} | {
            f"{name}.mlp.fc1": (4 * WIDTH, WIDTH),
            f"{name}.mlp.fc2": (WIDTH, 4 * WIDTH),
        }

    layers = block("head", "layernorm") | {
        "embeddings.patch_embedding": (WIDTH, 3, PATCH, PATCH),
        "embeddings.position_embedding": (TOKENS, WIDTH),
        "head": (WIDTH, WIDTH),
        "head.attention.out_proj": (WIDTH, WIDTH),
        "post_layernorm": (WIDTH,),
        "final_layer_norm": (WIDTH,),
    }
    for name in (f"encoder.layers.{number}" for number in range(LAYERS)):
        layers |= block(name, "layer_norm1", "layer_norm2")
        layers |= {f"{name}.self_attn.{part}_proj": (WIDTH, WIDTH) for part in (*"qkv", "out")}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes["head.attention.in_proj_weight"] = 3 * WIDTH, WIDTH
    shapes |= {"head.attention.in_proj_bias": (3 * WIDTH,), "head.probe": (1, 1, WIDTH)}
    return {
        name: (RANDOM.normal(0, 0.2, shape) + ("norm" in name and "weight" in name)).astype("f4")
        for name, shape in shapes.items()
    }


WEIGHTS = random_weights()
PLACES = WEIGHTS["embeddings.position_embedding.weight"]
PIXELS = RANDOM.uniform(-1, 1, (1, 3, SIDE, SIDE)).astype("f4")
ROWS = RANDOM.normal(0, 1, (TOKENS, WIDTH)).astype("f4")


def weight(name):
    return WEIGHTS[name.partition(".")[2]]


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def linear(x, name):
    return x @ WEIGHTS[f"{name}.weight"].reshape(-1, x.shape[-1]).T + WEIGHTS[f"{name}.bias"]


def norm(x, name):
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    return x * WEIGHTS[f"{name}.weight"] + WEIGHTS[f"{name}.bias"]


def mlp(x, name):
    x = linear(x, f"{name}.mlp.fc1")
    x = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return linear(x, f"{name}.mlp.fc2")


def attend(queries, keys, values, sizes):
    heads, received = [], 0
    for q, k, v in zip(*(np.hsplit(x, HEADS) for x in (queries, keys, values)), strict=True):
        shares = sizes * np.exp(q @ k.T / np.sqrt(WIDTH / HEADS))
        shares /= shares.sum(1, keepdims=True)
        heads.append(shares @ v)
        received += shares.sum(0)
    return np.hstack(heads), received


def merged(x, sizes, keys, received, count):
    keys = unit(np.mean(np.hsplit(keys, HEADS), axis=0))
    likeness = keys[::2] @ keys[1::2].T
    order = np.argsort((1 - likeness.max(1)) * np.sqrt(received[::2]))
    totals, sizes = x * sizes[:, None], sizes.copy()
    for even in order[:count]:
        odd = 2 * likeness[even].argmax() + 1
        totals[odd] += totals[2 * even]
        sizes[odd] += sizes[2 * even]
    kept = [*(2 * order[count:]), *range(1, len(x), 2)]
    return totals[kept] / sizes[kept, None], sizes[kept]


def encoder(x, merges):
    sizes = np.ones(len(x))
    for number, count in enumerate(merges):
        name = f"encoder.layers.{number}"
        y = norm(x, f"{name}.layer_norm1")
        queries, keys, values = (linear(y, f"{name}.self_attn.{part}_proj") for part in "qkv")
        y, received = attend(queries, keys, values, sizes)
        x = x + linear(y, f"{name}.self_attn.out_proj")
        if count:
            x, sizes = merged(x, sizes, keys, received, count)
        x = x + mlp(norm(x, f"{name}.layer_norm2"), name)
    return x, sizes


def plain_image_tower(merges):
    corners = [(y, x) for y in range(0, SIDE, PATCH) for x in range(0, SIDE, PATCH)]
    patches = np.array([PIXELS[0, :, y : y + PATCH, x : x + PATCH].ravel() for y, x in corners])
    x, sizes = encoder(linear(patches, "embeddings.patch_embedding") + PLACES, merges)
    x = norm(x, "post_layernorm")
    parts = (np.split(WEIGHTS[f"head.attention.in_proj_{kind}"], 3) for kind in ("weight", "bias"))
    inputs = zip((WEIGHTS["head.probe"][0], x, x), *parts, strict=True)
    x = linear(attend(*(y @ w.T + b for y, w, b in inputs), sizes)[0], "head.attention.out_proj")
    return unit(x + mlp(norm(x, "head.layernorm"), "head"))[0]


def plain_text_tower(rows):
    x, _ = encoder(rows + PLACES, [0] * LAYERS)
    return unit(linear(norm(x[-1], "final_layer_norm"), "head"))


def run(path, **inputs):
    return start_session(path).run(None, inputs)[0][0]


@pytest.mark.parametrize("merges", [(0, 0, 0), (0, 7, 0), (9, 4, 3)])
def test_the_image_tower_is_exact_in_floats(merges, tmp_path):
    path = tmp_path / "image.onnx"
    build_image_tower(path, weight, merges, side=SIDE, heads=HEADS, quantized=False)
    assert run(path, pixels=PIXELS) == pytest.approx(plain_image_tower(merges), abs=1e-4)


def test_the_text_tower_is_exact_in_floats(tmp_path):
    path = tmp_path / "text.onnx"
    build_text_tower(path, weight, LAYERS, heads=HEADS, quantized=False)
    assert run(path, tokens=ROWS) == pytest.approx(plain_text_tower(ROWS), abs=1e-4)


def test_bytes_stay_close_to_floats(tmp_path):
    build_image_tower(tmp_path / "image.onnx", weight, (0, 0, 0), side=SIDE, heads=HEADS)
    build_text_tower(tmp_path / "text.onnx", weight, LAYERS, heads=HEADS)
    assert run(tmp_path / "image.onnx", pixels=PIXELS) @ plain_image_tower((0, 0, 0)) > 0.998
    assert run(tmp_path / "text.onnx", tokens=ROWS) @ plain_text_tower(ROWS) > 0.998


def test_weights_are_small_enough_for_avx2_never_to_saturate(tmp_path):
    build_text_tower(tmp_path / "text.onnx", weight, LAYERS, heads=HEADS)
    arrays = map(onnx.numpy_helper.to_array, onnx.load(tmp_path / "text.onnx").graph.initializer)
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest <= np.iinfo(np.int16).max
