import json
import os
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from imgsom.errors import ModelError, UsageError
from imgsom.images.decode import decode
from imgsom.models import MOBILENET, ModelSpec, load_encoder, resolve_model

FIXTURES = Path(__file__).parents[2] / "fixtures"
IN_CI = os.environ.get("CI") == "true"
ORANGE = decode(np.full((30, 50, 3), (255, 102, 0), np.uint8))

# Every 40th number for cat-1.jpg, computed in PyTorch from the features and logits of timm 1.0.32.
TIMM_REFERENCE = """
    -0.04145 -0.02188  0.03074  0.04102 -0.02982 -0.02400 -0.02676  0.03942
    -0.02963 -0.01627 -0.03280 -0.03394 -0.01717  0.02715 -0.02286 -0.01147
     0.03645  0.03316 -0.02847 -0.03318 -0.00190  0.03068 -0.03157  0.04202
    -0.02361 -0.03894  0.05240  0.02835  0.00964  0.04911  0.00449  0.00761
"""

needs_extra = pytest.mark.skipif(
    not IN_CI and not all(map(find_spec, ["onnxruntime", "onnx", "huggingface_hub"])),
    reason="needs the extra: pip install '.[models]'",
)


@pytest.fixture(scope="module")
def mobilenet():
    try:
        return load_encoder(resolve_model("mobilenet"))
    except ModelError as error:
        if IN_CI:
            raise
        pytest.skip(str(error))


@pytest.fixture
def offline(tmp_path):
    """Runs Python with an empty cache, and a hub that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = {
            **os.environ,
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "HF_HOME": str(tmp_path / "hub"),
            "IMGSOM_CACHE": str(tmp_path / "cache"),
        }

        def run(first=""):
            script = f"""if True:
                import sys
                from imgsom.models import ModelError, resolve_model
                {first}
                try:
                    print(resolve_model("mobilenet").dimensions)
                except ModelError as error:
                    print(error)
            """
            done = subprocess.run(
                [sys.executable, "-c", script], env=environment, capture_output=True, text=True
            )
            assert done.stderr == ""
            return done.stdout

        yield run


def write_model(path, takes, gives, body):
    import onnx

    head = '<ir_version: 8, opset_import: ["" : 17]>'
    onnx.save(onnx.parser.parse_model(f"{head} g ({takes}) => ({gives}) {{ {body} }}"), path)
    return str(path)


def averaging_model(path, axes="2, 3", takes="float[N, 3, H, W] x"):
    return write_model(
        path, takes, "float[N, C] y", f"y = ReduceMean<axes=[{axes}], keepdims=0>(x)"
    )


@needs_extra
def test_the_assembled_graph_agrees_with_timm(mobilenet):
    as_timm_saw_it = decode(FIXTURES / "cat-1.jpg").image.resize(
        (224, 224), Image.Resampling.BICUBIC
    )
    vector = mobilenet.encode(decode(as_timm_saw_it))
    assert (vector.shape, vector.dtype) == ((MOBILENET.dimensions,), np.float32)
    assert vector[::40] == pytest.approx(np.array(TIMM_REFERENCE.split(), float), abs=5e-4)


@needs_extra
def test_threads_share_an_encoder_that_tells_subjects_apart(mobilenet):
    names = [f"{subject}-{number}.jpg" for subject in ("cat", "coffee") for number in (1, 2)]
    pictures = [decode(FIXTURES / name, mobilenet.size) for name in names]
    with ThreadPoolExecutor(4) as pool:
        vectors = np.array(list(pool.map(mobilenet.encode, pictures)))
    assert np.array_equal(vectors, [mobilenet.encode(picture) for picture in pictures])
    assert (vectors @ vectors.T - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]


@needs_extra
def test_a_cached_model_needs_no_network_and_a_spoiled_one_is_not_used(
    mobilenet, offline, tmp_path
):
    from imgsom.system import cache_folder

    (tmp_path / "cache").mkdir()
    for path in cache_folder().glob("*.onnx"):
        (tmp_path / "cache" / path.name).write_bytes(path.read_bytes())
    assert offline("sys.modules['huggingface_hub'] = None") == "1280\n"
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert offline().startswith("Cannot download")


@needs_extra
def test_without_a_network_one_line_says_so_and_nothing_is_left(offline, tmp_path):
    (line,) = offline().splitlines()
    assert "Check the network" in line
    assert not any((tmp_path / "cache").iterdir())


def test_without_the_extra_one_line_says_how_to_get_it(offline):
    hide = "sys.modules['onnxruntime'] = None"
    check = "assert not {'onnx', 'onnxruntime', 'huggingface_hub'} & set(sys.modules)"
    (line,) = offline(f"{check}; {hide}").splitlines()
    assert line.endswith("pip install '.[models]'")


@needs_extra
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


@needs_extra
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


@needs_extra
def test_a_model_that_changed_or_vanished_is_refused(tmp_path):
    path = tmp_path / "model.onnx"
    not_loaded = replace(resolve_model(averaging_model(path)), size=32)
    averaging_model(path, axes="1, 2")
    with pytest.raises(ModelError, match="has changed"):
        load_encoder(not_loaded)
    path.unlink()
    with pytest.raises(ModelError, match="Put it back"):
        load_encoder(not_loaded)


@needs_extra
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


@needs_extra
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
