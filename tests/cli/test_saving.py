import pytest

OUTPUTS = {
    "style.css": ("palette", "photos/cat-1.jpg"),
    "colors.gpl": ("palette", "photos/cat-1.jpg"),
    "colors.png": ("palette", "photos/cat-1.jpg"),
    "index.html": ("duplicates",),
}


@pytest.mark.usefixtures("library")
def test_an_output_replaces_only_what_imgsom_wrote(imgsom, tmp_path):
    for name, command in OUTPUTS.items():
        path = tmp_path / name
        assert [imgsom(*command, "-o", name).status for _ in range(2)] == [0, 0]
        added_to = [] if name.endswith(".png") else [path.read_bytes() + b"h1 { color: red }"]
        for own in (b"h1 { color: red }", *added_to):
            path.write_bytes(own)
            assert "imgsom did not" in imgsom.error(*command, "-o", name)
            assert path.read_bytes() == own
    assert not list(tmp_path.glob("*.part"))
