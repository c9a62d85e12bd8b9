"""An index with a model. Tiny encoders stand for the user's own; the last test has the real one."""

import os
import sys

import numpy as np
import pytest
from PIL import Image

from imgsom import models as subject
from imgsom.errors import ModelError
from tests.support import FIXTURE_COUNT, FIXTURES, group, save_crops

onnx = pytest.importorskip("onnx")


def save_encoder(path, seed):
    """Random filters, averaged over the picture."""
    weights = np.random.default_rng(seed).standard_normal((24 + seed, 3, 4, 4)).astype(np.float32)
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "encoder (float[1,3,32,32] x) => (float[1,C,1,1] y)"
        "{ filtered = Conv(x, w) \n active = Relu(filtered) \n y = GlobalAveragePool(active) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)
    return path


def test_adding_a_model_covers_every_folder_and_keeps_the_labels(
    library, photos, tmp_path, decoded
):
    other = save_crops(tmp_path / "other", 12)
    library.index(other)
    library.whatis(photos / "cat-1.jpg", teach="cat")
    decoded.clear()
    library.index(photos, model=save_encoder(tmp_path / "a.onnx", 0))
    assert len(decoded) == len(set(decoded)) == FIXTURE_COUNT + 12
    assert library.info().map.features == "blend"
    found = library.similar(photos / "cat-1.jpg")
    assert found == library.similar(photos / "cat-1.jpg", by="blend")
    assert found.label == "cat" in {cell.label for cell in library.map()}
    assert group(library.similar(photos / "cat-1.jpg", by="subject", within=other)[0].path) == "cat"


def test_the_model_is_remembered_and_loaded_only_for_new_pictures(
    library, photos, tmp_path, monkeypatch
):
    model = save_encoder(tmp_path / "a.onnx", 0)
    library.index(model=model)
    library.index(save_crops(photos / "more", 4))
    assert group(library.similar(photos / "more" / "cat-0x3.jpg", by="subject")[0].path) == "cat"
    monkeypatch.setattr(subject, "_encoders", {})
    save_encoder(model, 1)
    assert library.similar(photos / "cat-1.jpg", by="subject")
    with pytest.raises(ModelError, match="has changed"):
        library.similar(np.zeros((9, 9, 3), np.uint8))


def test_vectors_of_two_models_never_meet(library, photos, tmp_path):
    drive = save_crops(tmp_path / "drive", 4)
    library.index(drive, model=save_encoder(tmp_path / "a.onnx", 0))
    away = drive.rename(tmp_path / "away")
    library.index(model=save_encoder(tmp_path / "b.onnx", 1))

    def scores():
        return [m.score for m in library.similar(photos / "cat-1.jpg", by="subject", within=drive)]

    assert scores() == [0] * 4
    away.rename(drive)
    library.index()
    assert scores()[0] > 0.5


def test_without_the_extra_one_line_says_what_to_do(library, imgsom, monkeypatch):
    monkeypatch.setattr(subject, "_encoders", {})
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    before = library.path.read_bytes()
    assert "pip install '.[models]'" in imgsom.error("index", "--model", "mobilenet")
    assert library.path.read_bytes() == before


def test_mobilenet_finds_the_subject_in_gray(library):
    try:
        library.index(model="mobilenet")
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    gray_cat = Image.open(FIXTURES / "cat-1.jpg").convert("L")
    assert [group(m.path) for m in library.similar(gray_cat, 3, by="subject")] == ["cat"] * 3
