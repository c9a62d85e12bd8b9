import numpy as np
import pytest
from PIL import Image

from imgsom.images.resample import resampled
from tests.support import FIXTURES


@pytest.mark.parametrize(
    "size", [(400, 400), (250, 188), (128, 128), (20, 300), (9000, 130), (1, 1)]
)
def test_agrees_with_pillows_bilinear_filter(size):
    image = Image.open(FIXTURES / "astronaut-1.jpg").resize(size)
    expected = np.array(image.resize((128, 100), Image.Resampling.BILINEAR), int)
    assert np.abs(resampled(image, (128, 100)) - expected).max() <= 1
