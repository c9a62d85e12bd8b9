"""An index with a model. Tiny encoders stand for the user's own; the last test has the real one."""

import os

import numpy as np
import pytest
from PIL import Image

from imgsom import descriptors
from imgsom import models as subject
from imgsom.errors import ModelError
from imgsom.store import contents
from tests.support import FIXTURE_COUNT, FIXTURES, group, save_crops, save_encoder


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


def test_a_model_computes_only_its_own_vectors_and_uses_up_no_ids(
    library, photos, tmp_path, monkeypatch
):
    scores = library.similar(photos / "cat-1.jpg", 99, by="look")
    with monkeypatch.context() as patch:
        patch.setattr(descriptors.Decoded, "square", None)
        for seed in (0, 1):
            library.index(model=save_encoder(tmp_path / f"{seed}.onnx", seed))
    assert [m.score for m in library.similar(photos / "cat-1.jpg", 99, by="look")] == [
        m.score for m in scores
    ]
    library.index(save_crops(photos / "more", 1))
    assert contents.all_ids(library._store).max() == FIXTURE_COUNT + 1


def test_an_index_whose_model_is_gone_answers_what_does_not_need_it(
    library, photos, tmp_path, monkeypatch, decoded
):
    library.index(model=save_encoder(tmp_path / "a.onnx", 0))
    library.whatis(photos / "cat-1.jpg", teach="cat")
    (tmp_path / "a.onnx").unlink()
    monkeypatch.setattr(subject, "_encoders", {})
    outside = Image.open(FIXTURES / "cat-1.jpg")
    assert library.index().unchanged == FIXTURE_COUNT
    assert library.similar(photos / "cat-1.jpg").label == "cat"
    assert group(library.similar(outside, by="look")[0].path) == "cat"
    assert library.train(size=(3, 3)).features == "blend"
    with pytest.raises(ModelError, match="no model at"):
        library.similar(outside)
    decoded.clear()
    library.index(model="none")
    assert (decoded, library.info().model, library.info().map.features) == ([], None, "look")
    assert library.whatis(photos / "cat-1.jpg").name == "cat"
    assert group(library.similar(outside)[0].path) == "cat"


def test_mobilenet_finds_the_subject_in_gray(library):
    try:
        library.index(model="mobilenet")
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    gray_cat = Image.open(FIXTURES / "cat-1.jpg").convert("L")
    assert [group(m.path) for m in library.similar(gray_cat, 3, by="subject")] == ["cat"] * 3
