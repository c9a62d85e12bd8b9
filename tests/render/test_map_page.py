import base64
import re

from PIL import Image

from imgsom.render import map as module
from imgsom.render.map import map_page


def test_the_page_stands_alone_and_names_no_folder(imgsom, library, photos, tmp_path):
    assert imgsom("map", "-o", "map.html").status == 0
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert page.count("<section") == 49
    assert page.count("data:image/jpeg") == sum(len(c.typical) for c in library.map(typical=12))
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    assert tmp_path.name not in page
    assert photos.name not in page


def test_a_comment_in_a_file_does_not_travel(library, photos):
    Image.open(photos / "cat-1.jpg").save(photos / "cat-1.jpg", comment="my secret")
    library.index()
    page = map_page(library.map(typical=12))
    assert "cat-1.jpg" in page
    assert not any(b"my secret" in base64.b64decode(x) for x in re.findall('base64,(.*?)"', page))


def test_names_stay_text(library, photos):
    (photos / "cat-1.jpg").rename(photos / "&amp;.jpg")
    library.index()
    library.label(library.questions()[0], "<script>alert(1)</script>")
    page = map_page(library.map(typical=12))
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "&amp;amp;.jpg" in page


def test_a_large_map_shows_fewer_pictures_of_each_neuron(library, monkeypatch):
    library.train((2, 2))
    monkeypatch.setattr(module, "MOST_PICTURES", 8)
    assert 4 <= map_page(library.map(typical=12)).count("<img") <= 8
