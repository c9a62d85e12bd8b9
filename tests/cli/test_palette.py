import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio


@pytest.fixture
def flag(tmp_path):
    image = Image.new("RGB", (40, 20), "teal")
    image.paste("white", (0, 0, 10, 20))
    image.save(tmp_path / "flag.png")
    return "flag.png"


def test_a_picture_s_palette_needs_no_index(imgsom, flag):
    assert imgsom.json("palette", flag) == {
        "colors": [
            {"hex": "#008080", "share": 0.75, "name": "teal"},
            {"hex": "#ffffff", "share": 0.25, "name": "white"},
        ],
        "psnr": None,
    }
    assert os.listdir() == [flag]


def test_the_table_and_csv_list_hex_share_and_name(imgsom, flag):
    assert imgsom("palette", flag).stdout.splitlines()[1].split() == ["#008080", "75.0%", "teal"]
    rows = csv.reader(imgsom("palette", flag, "--format", "csv").stdout.splitlines())
    assert list(rows)[:2] == [["hex", "share", "name"], ["#008080", "0.75", "teal"]]


def test_a_color_terminal_gets_swatches(imgsom, flag, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "COLORTERM": "truecolor", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[48;2;0;128;128m" in imgsom("palette", flag).stdout
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in imgsom("palette", flag).stdout


def test_the_rebuilt_picture_has_the_reported_colors_and_psnr(imgsom, fixtures):
    photo = fixtures / "coffee-1.jpg"
    result = imgsom.json("palette", photo, "--size", "3x5", "--quantize", "out.png")
    with Image.open(photo) as original, Image.open("out.png") as image:
        psnr = peak_signal_noise_ratio(np.asarray(original), np.asarray(image))
        used = {"#" + bytes(rgb).hex() for _, rgb in image.getcolors()}
    assert len(used) == 15
    assert used == {color["hex"] for color in result["colors"]}
    assert result["psnr"] == pytest.approx(psnr, abs=0.001)


def test_each_output_is_written_in_its_name_s_format(imgsom, flag):
    assert imgsom("palette", flag, "-o", "map.png", "-o", "a.css", "-o", "a.GPL").status == 0
    with Image.open("map.png") as image:
        assert image.getpixel((0, 0)) in {(0, 128, 128), (255, 255, 255)}
    assert "--color-1: #008080;" in Path("a.css").read_text()
    assert Path("a.GPL").read_text().startswith("GIMP Palette\nName: flag\n")


def test_an_adobe_palette_replaces_only_one_of_its_own(imgsom, flag):
    for _ in range(2):
        assert imgsom("palette", flag, "-o", "a.ase").status == 0
    assert "teal #008080".encode("utf-16-be") in Path("a.ase").read_bytes()
    Path("brand.ase").write_bytes(b"ASEF\0\1\0\0\0\0\0\0")
    assert "exists" in imgsom.error("palette", flag, "-o", "brand.ase")


def test_a_size_may_be_a_number_of_colors(imgsom, fixtures):
    assert len(imgsom.json("palette", fixtures / "cat-1.jpg", "--size", 5)["colors"]) == 5


def test_the_paper_s_parameters_choose_its_rule_and_size(imgsom, fixtures):
    arguments = ("palette", fixtures / "coffee-1.jpg", "--epochs", 2)
    mfd, kohonen = imgsom.json(*arguments), imgsom.json(*arguments, "--rule", "kohonen")
    assert 100 < len(mfd["colors"]) <= 121
    assert mfd["psnr"] > kohonen["psnr"]
    assert imgsom.json(*arguments, "--epsilon", 0) != mfd


@pytest.mark.parametrize("option", ["-o", "--quantize"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_output_never_overwrites_the_input(imgsom, flag, tmp_path, option, link):
    imgsom("palette", flag, "--quantize", "own.png")  # imgsom would otherwise replace its own
    before = Path("own.png").read_bytes()
    alias = tmp_path / ".." / tmp_path.name / "own.png"
    if link:
        link("own.png", alias := "alias.png")
    assert "the picture that is read" in imgsom.error("palette", "own.png", option, alias, status=2)
    assert Path("own.png").read_bytes() == before


def test_an_output_never_overwrites_another_picture(imgsom, flag, fixtures):
    assert "exists" in imgsom.error("palette", fixtures / "cat-1.jpg", "--quantize", flag)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "big"], "not a size"),
        (["--size", "0x4"], "from 1 up"),
        (["--size", "100x100"], "4,096"),
        (["--size", "0"], "from 1 to"),
        (["--rule", "hebb"], "mfd or kohonen"),
        (["--epochs", "0"], "Epochs"),
        (["--rate", "nan"], "rate"),
        (["-o", "a.txt"], ".gpl"),
        (["--quantize", "a.jpg"], ".png"),
        (["-o", "a.png", "--quantize", "./a.png"], "another output"),
        (["--label", "beach"], "Leave out the image"),
    ],
)
def test_wrong_usage_gets_one_line_and_writes_nothing(imgsom, flag, arguments, message):
    assert message in imgsom.error("palette", flag, *arguments, status=2)
    assert os.listdir() == [flag]


def test_what_is_missing_is_named(imgsom):
    assert "gone.jpg" in imgsom.error("palette", "gone.jpg")
    assert "imgsom index" in imgsom.error("palette")
    assert "IMAGE" in imgsom.error("palette", "--quantize", "a.png", status=2)


def test_a_file_that_ends_early_says_so(imgsom, fixtures):
    data = (fixtures / "cat-1.jpg").read_bytes()
    Path("half.jpg").write_bytes(data[: len(data) // 2])
    assert "ends early" in imgsom("palette", "half.jpg").stderr


def test_the_collection_s_palette_follows_the_folder(imgsom):
    for color in ("red", "blue"):
        Path("all", color).mkdir(parents=True)
        Image.new("RGB", (32, 32), color).save(f"all/{color}/1.png")
    assert imgsom("index", "all").status == 0

    def shares(*arguments):
        colors = imgsom.json("palette", "--size", "4x4", *arguments)["colors"]
        return {color["name"]: color["share"] for color in colors}

    assert shares() == {"red": 0.5, "blue": 0.5}
    assert shares("--in", "all/red") == {"red": 1}
