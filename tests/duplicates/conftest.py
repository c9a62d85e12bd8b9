import pytest
from PIL import Image


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "pictures").mkdir()
    return tmp_path / "pictures"


@pytest.fixture
def photo(fixtures):
    return lambda name: Image.open(fixtures / f"{name}.jpg").convert("RGB")


@pytest.fixture
def save(folder):
    def save(image, name, **options):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(folder / name, **{"quality": 90, "compress_level": 1} | options)
        return folder / name

    return save


@pytest.fixture
def find(empty_library, folder):
    """Index `folder`, and give each group as {keeper's name: {name: kind}}."""

    def find(*, index=True, **options):
        if index:
            empty_library.index(folder)
        return {
            group.keep.path.name: {c.path.name: c.kind for c in group.copies + group.unchecked}
            for group in empty_library.duplicates(**options)
        }

    return find
