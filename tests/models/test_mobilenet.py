import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from imgsom.errors import ModelError
from imgsom.images.decode import decode
from imgsom.models import MOBILENET, load_encoder, resolve_model
from tests.support import FIXTURES

# Every 40th number for cat-1.jpg, computed in PyTorch from the features and logits of timm 1.0.32.
TIMM_REFERENCE = """
    -0.04145 -0.02188  0.03074  0.04102 -0.02982 -0.02400 -0.02676  0.03942
    -0.02963 -0.01627 -0.03280 -0.03394 -0.01717  0.02715 -0.02286 -0.01147
     0.03645  0.03316 -0.02847 -0.03318 -0.00190  0.03068 -0.03157  0.04202
    -0.02361 -0.03894  0.05240  0.02835  0.00964  0.04911  0.00449  0.00761
"""


@pytest.fixture(scope="module")
def mobilenet():
    try:
        return load_encoder(resolve_model("mobilenet"))
    except ModelError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


def test_the_assembled_graph_agrees_with_timm(mobilenet):
    square = load_encoder(resolve_model("mobilenet", size=224))
    as_timm_saw_it = decode(FIXTURES / "cat-1.jpg").image.resize(
        (224, 224), Image.Resampling.BICUBIC
    )
    vector = square.encode(decode(as_timm_saw_it))
    assert (vector.shape, vector.dtype) == ((MOBILENET.dimensions,), np.float32)
    errors = vector[::40] - np.array(TIMM_REFERENCE.split(), float)
    assert np.abs(errors).mean() < 0.002  # of the int8 layers


def test_threads_share_an_encoder_that_tells_subjects_apart(mobilenet):
    names = [f"{subject}-{number}.jpg" for subject in ("cat", "coffee") for number in (1, 2)]
    pictures = [decode(FIXTURES / name, mobilenet.size) for name in names]
    with ThreadPoolExecutor(4) as pool:
        vectors = np.array(list(pool.map(mobilenet.encode, pictures)))
    assert np.array_equal(vectors, [mobilenet.encode(picture) for picture in pictures])
    assert (vectors @ vectors.T - np.eye(4)).argmax(axis=1).tolist() == [1, 0, 3, 2]
