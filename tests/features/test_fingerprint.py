import numpy as np
from PIL import Image, ImageOps

from imgsom.features.fingerprint import FINGERPRINT_BYTES, fingerprint, unpack


def test_the_thumbnail_agrees_with_pillow(fixtures):
    image = Image.open(fixtures / "cat-1.jpg").resize((128, 128))
    packed = fingerprint(np.array(image.convert("L")))
    thumbnail, box = unpack(packed)
    assert packed.shape == (FINGERPRINT_BYTES,)
    assert box.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(thumbnail, np.array(image.convert("L").reduce(4), float), atol=1)


def test_nested_borders_are_left_out(fixtures):
    image = Image.open(fixtures / "cat-1.jpg").resize((96, 96))
    framed = ImageOps.expand(ImageOps.expand(image, 10, "white"), 6, "navy")
    _, box = unpack(fingerprint(np.array(framed.convert("L"))))
    np.testing.assert_allclose(box * 128, [16, 16, 112, 112], atol=1)


def test_a_backdrop_is_not_a_border():
    y, x = np.mgrid[:128, :128]
    pixels = np.full((128, 128, 3), 255, np.uint8)
    for picture in (pixels.copy(), pixels * (np.hypot(x - 64, y - 64) > 40)[..., None]):
        assert unpack(fingerprint(picture[..., 0]))[1].tolist() == [0, 0, 1, 1]
