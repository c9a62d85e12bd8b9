"""A user's own ONNX model, and what an index remembers of it."""

import json
import pickle
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import onnx
import pytest

from imgsom.errors import ModelError, UsageError
from imgsom.images.decode import decode
from imgsom.models import ModelSpec, embed_texts, load_encoder, resolve_model
from tests.support import FIXTURES

ORANGE = decode(np.full((30, 50, 3), (255, 102, 0), np.uint8))


def write_model(path, takes, gives, body):
    head = '<ir_version: 8, opset_import: ["" : 17]>'
    onnx.save(onnx.parser.parse_model(f"{head} g ({takes}) => ({gives}) {{ {body} }}"), path)
    return str(path)


def averaging_model(path, axes="2, 3", takes="float[N, 3, H, W] x"):
    return write_model(
        path, takes, "float[N, C] y", f"y = ReduceMean<axes=[{axes}], keepdims=0>(x)"
    )


@pytest.mark.parametrize(
    ("takes", "gives", "body", "size"),
    [
        ("float[N, 3, H, W] x", "float[N, 3] y", "y = ReduceMean<axes=[2,3], keepdims=0>(x)", 224),
        ("float[N, C, H, W] x", "float[N, C, 1, 1] y", "y = GlobalAveragePool(x)", 224),
        ("float[1, 3, 20, 32] x", "float[1, 3, 20, 32] y", "y = Identity(x)", 32),
        ("float[1, 16, 16, 3] x", "float[1, 16, 16, 3] y", "y = Identity(x)", 16),
        ("float[1, 3, 8, 8] x", "float[1, 8, 8, 3] y", "y = Transpose<perm=[0,2,3,1]>(x)", 8),
        ("float[1, 8, 8, 3] x", "float[1, 8, 3] y", "y = ReduceMean<axes=[1], keepdims=0>(x)", 8),
        ("float16[1, 3, 8, 8] x", "float16[1, 3, 8, 8] y", "y = Identity(x)", 8),
    ],
    ids=["pooled", "dynamic", "spatial", "channels-last", "turned", "tokens", "half"],
)
def test_any_usual_layout_gets_normalized_colors(takes, gives, body, size, tmp_path):
    path = write_model(tmp_path / "model.onnx", takes, gives, body)
    spec = resolve_model(path, mean=[0.5], std=[0.5, 0.1, 0.25])
    assert (spec.name, spec.size, spec.dimensions) == (path, size, 3)
    expected = np.array([1, -1, -2]) / np.sqrt(6)
    assert load_encoder(spec).encode(ORANGE) == pytest.approx(expected, abs=1e-3)


def test_a_spec_survives_json_and_pickle_and_finds_the_same_encoder(tmp_path):
    spec = resolve_model(averaging_model(tmp_path / "model.onnx"), size=64)
    stored = ModelSpec(**json.loads(json.dumps(asdict(spec))))
    assert stored == pickle.loads(pickle.dumps(spec)) == spec
    assert load_encoder(stored) is load_encoder(spec)


def test_a_released_spec_keeps_its_identity():
    released = {"name": "mobilenet", "sha256": "f4", "size": 224, "dimensions": 1280, "recipe": 1}
    spec = ModelSpec(**released, mean=[0.5, 0.5, 0.5], std=[1.0, 1.0, 0.2])
    assert spec.identity == "f4 1 224 (0.5, 0.5, 0.5) (1.0, 1.0, 0.2)"
    assert (spec.forerunner, spec.reads_text) == (None, False)
    assert replace(spec, short_side=192).identity != spec.identity


@pytest.mark.parametrize(("shape", "given"), [((30, 50), (6, 8)), ((50, 30), (8, 6))])
def test_a_short_side_lies_along_the_shorter_axis_of_a_picture(shape, given, tmp_path):
    body = "s = Shape<start=2>(x) y = Cast<to=1>(s)"
    path = write_model(tmp_path / "model.onnx", "float[1, 3, H, W] x", "float[2] y", body)
    encoder = load_encoder(replace(resolve_model(path, size=8), short_side=6))
    assert 10 * encoder.encode(decode(np.zeros(shape, np.uint8))) == pytest.approx(given)


def test_a_model_that_changed_or_vanished_is_refused(tmp_path):
    path = tmp_path / "model.onnx"
    not_loaded = replace(resolve_model(averaging_model(path)), size=32)
    averaging_model(path, axes="1, 2")
    with pytest.raises(ModelError, match="has changed"):
        load_encoder(not_loaded)
    path.unlink()
    with pytest.raises(ModelError, match="Put it back"):
        load_encoder(not_loaded)


@pytest.mark.parametrize(
    ("takes", "gives", "body", "cause"),
    [
        ("int64[N, T] x", "int64[N, T] y", "y = Identity(x)", "its input is"),
        ("float[1, 1, 8, 8] x", "float[1, 1, 8, 8] y", "y = Identity(x)", "three colors"),
        ("float[1] x, float[1] z", "float[1] y", "y = Add(x, z)", "2 inputs"),
        ("float[1, 3, H, W] x", "float[1, C] y", "y = Flatten(x)", "150528 numbers"),
        ("float[1, 3, 8, 8] x", "float[1, 3, 8, 8] y", "y = Sqrt(x)", "not finite"),
    ],
)
def test_a_model_that_does_not_fit_gets_one_clear_line(takes, gives, body, cause, tmp_path):
    with pytest.raises(ModelError, match=f"^Cannot use .*model.onnx: .*{cause}.*$"):
        resolve_model(write_model(tmp_path / "model.onnx", takes, gives, body))


def test_wrong_arguments_are_named(tmp_path):
    fixed = averaging_model(tmp_path / "model.onnx", takes="float[1, 3, 32, 32] x")
    with pytest.raises(ModelError, match="32×32, not 64"):
        resolve_model(fixed, size=64)
    with pytest.raises(ModelError, match="cannot load it"):
        resolve_model(str(FIXTURES / "cat-1.jpg"))
    with pytest.raises(ModelError, match="or the name mobilenet"):
        resolve_model("resnet")
    for wrong in ({"size": 0}, {"std": [0]}, {"mean": [0.5, 0.5]}):
        with pytest.raises(UsageError):
            resolve_model(fixed, **wrong)


def test_a_model_of_pictures_alone_says_how_to_add_words(tmp_path):
    spec = resolve_model(averaging_model(tmp_path / "model.onnx"))
    with pytest.raises(UsageError, match=r"imgsom index --model siglip$"):
        embed_texts(spec, ["a cat"])


def test_importing_the_models_loads_no_heavy_package():
    heavy = {"PIL", "numba", "onnx", "onnxruntime", "huggingface_hub", "safetensors"}
    script = f"import sys, imgsom.models; sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
