"""The real model, against numbers from transformers 5.27 on PyTorch in float32.

These tests run where SigLIP is already on the machine. With CI set, they download it.
"""

import os
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from imgsom.errors import ModelError, UsageError
from imgsom.images.decode import decode
from imgsom.models import (
    BUILT_IN,
    MOBILENET,
    SIGLIP,
    embed_texts,
    fetch_model,
    load_encoder,
    resolve_model,
)
from imgsom.models.model_cache import model_folder
from imgsom.models.siglip import TextEncoder
from tests.support import FIXTURES, group

# Every 24th number of a vector.
CAT_PICTURE = """
    -0.0087 -0.0109  0.0029  0.0047  0.0294 -0.0053  0.0196 -0.0044 -0.0034  0.0099  0.0455
     0.0088  0.0316  0.0022  0.0193  0.0048 -0.0188  0.1325 -0.0030 -0.0047  0.0125 -0.0071
    -0.0115  0.0089 -0.0059  0.0224 -0.0136  0.0165 -0.0085 -0.0048 -0.0067  0.0054
"""
TEXTS = {
    "a cat": """
    -0.0148 -0.0057  0.0053  0.0018  0.0032 -0.0123  0.0025  0.0185  0.0088  0.0110  0.0126
    -0.0068  0.0124  0.0125  0.0090  0.0046 -0.0126  0.0369 -0.0007  0.0192  0.0018 -0.0041
     0.0012  0.0005  0.0084 -0.0059 -0.0106  0.0005  0.0294 -0.0204  0.0043 -0.0021
    """,
    "浜辺の犬": """
     0.0067  0.0110 -0.0024 -0.0208  0.0055 -0.0564 -0.0299 -0.0329  0.0079 -0.0190  0.0343
    -0.0109 -0.0058  0.0054  0.0122  0.0082 -0.0671  0.0116 -0.0089  0.0111 -0.0189  0.0015
    -0.0178  0.0121  0.0323  0.0070  0.0031  0.0241 -0.0027 -0.0284  0.0388  0.0240
    """,
}
COSINES_TO_CAT = {"a cat": 0.1254, "ein Hund am Strand": 0.0027, "кошка на диване": 0.1007}
TOKENS = {
    " A Dog\ton the  BEACH\n": [235250, 5929, 611, 573, 8318],
    unicodedata.normalize("NFD", "Straße GRÖSSE"): [30539, 2660, 162912],
    "ΟΔΥΣΣΕΥΣ στην παραλία": [235468, 235856, 58331, 28195, 235647, 235622, 40609, 62739, 139166],
    "해변의 개": [237138, 239042, 236137, 49532],
    "كلب على الشاطئ": [235464, 17605, 7547, 12321, 15649, 235838],
    "สุนัขบนชายหาด": [235791, 73966, 235667, 236060, 104944, 118005, 235829, 33463],
    "🐈 𓃠": [243532, 235248, 457, 364, 348, 377],
}


@pytest.fixture(scope="module")
def siglip():
    if os.environ.get("CI"):
        fetch_model(SIGLIP)
    try:
        return load_encoder(SIGLIP)
    except ModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def folder(siglip):
    return model_folder(BUILT_IN["siglip"])


def numbers(text):
    return np.array(text.split(), float)


def test_the_image_tower_agrees_with_the_reference(siglip):
    cat = Image.open(FIXTURES / "cat-1.jpg").resize((224, 224), Image.Resampling.BILINEAR)
    vector = siglip.encode(decode(cat))
    assert (vector.shape, vector.dtype) == ((SIGLIP.dimensions,), np.float32)
    assert np.corrcoef(vector[::24], numbers(CAT_PICTURE))[0, 1] > 0.97
    cosines = embed_texts(SIGLIP, list(COSINES_TO_CAT)) @ vector
    assert cosines == pytest.approx(list(COSINES_TO_CAT.values()), abs=0.015)


def test_the_text_tower_agrees_with_the_reference(siglip):
    vectors = embed_texts(SIGLIP, list(TEXTS))
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[:, ::24] == pytest.approx(np.array([*map(numbers, TEXTS.values())]), abs=0.006)
    assert embed_texts(SIGLIP, []).shape == (0, SIGLIP.dimensions)


def test_the_tokenizer_agrees_with_the_reference(folder):
    encoder = TextEncoder(folder)
    for text, tokens in TOKENS.items():
        assert encoder.tokens(text) == [*tokens, 1] + [0] * (63 - len(tokens))
    assert encoder.tokens("a <eos> <pad> \udcff").count(1) == 1


def test_words_of_any_language_find_their_picture(siglip):
    wanted = {"Katze": "cat", "una taza de café": "coffee", "ロケット": "rocket", "монеты": "coins"}
    paths = sorted(FIXTURES.glob("*-1.jpg"))
    pictures = np.array([siglip.encode(decode(path, siglip.size)) for path in paths])
    best = (embed_texts(SIGLIP, list(wanted)) @ pictures.T).argmax(axis=1)
    assert [group(paths[number]) for number in best] == list(wanted.values())


@pytest.mark.parametrize("color", ["black", "white"])
def test_a_blank_picture_has_a_vector(siglip, color):
    vector = siglip.encode(decode(Image.new("RGB", (1, 1), color)))
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)


def test_empty_and_overlong_text_is_refused(siglip):
    for text in ("", " \n\t", "\u200b"):
        with pytest.raises(UsageError, match="empty"):
            embed_texts(SIGLIP, [text])
    assert len(embed_texts(SIGLIP, ["dog " * 63])) == 1
    for text in ("dog " * 64, "x" * 1_000_000):
        with pytest.raises(UsageError, match="too long"):
            embed_texts(SIGLIP, [text])


def test_a_damaged_row_of_the_token_table_is_noticed(folder, tmp_path):
    for path in folder.glob("text.*"):
        shutil.copy(path, tmp_path)
    with (tmp_path / "tokens.table").open("wb") as zeros:
        zeros.truncate((folder / "tokens.table").stat().st_size)
    with pytest.raises(ModelError, match=r"damaged.*imgsom index --model siglip$"):
        TextEncoder(tmp_path)("a cat")


def test_the_converted_model_is_small(folder):
    assert sum(path.stat().st_size for path in folder.iterdir()) < 450e6


def test_it_reads_text_after_a_forerunner_and_keeps_its_own_size():
    assert (SIGLIP.reads_text, SIGLIP.forerunner) == (True, MOBILENET)
    with pytest.raises(UsageError, match="its own size"):
        resolve_model("siglip", size=128)
