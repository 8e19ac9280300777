"""A picture as people save it reads like the clean one."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from stylecli import StyleError
from stylecli.capture.discover import discover
from stylecli.capture.photos import unique_names
from stylecli.pictures import read_picture
from tests.village import psnr

Turn = Image.Transpose
STORED_AS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


@pytest.fixture
def clean(photos):
    return Image.fromarray(read_picture(photos / "village_05.jpg"))


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_exif_orientation_comes_out_upright(clean, orientation, ending, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    quality = {} if ending == "tif" else {"quality": 98}
    clean.transpose(STORED_AS[orientation]).save(f"a.{ending}", exif=exif, **quality)
    expected = np.array(clean.resize((200, 128), Image.Resampling.LANCZOS))
    assert psnr(read_picture(tmp_path / f"a.{ending}", 200), expected) > 30


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.HEIC", "RGB"),
        ("a.webp", "RGB"),
        ("a.tiff", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.jpg", "L"),
    ],
)
def test_formats_and_modes(clean, name, mode, tmp_path):
    saved = clean.convert(mode)
    writer = pillow_heif.from_pillow(saved) if name == "a.HEIC" else saved
    writer.save(name, **({} if name == "a.tiff" else {"quality": 95}))
    assert psnr(read_picture(tmp_path / name), np.array(saved.convert("RGB"))) > 32


def test_sixteen_bits_are_scaled_and_transparency_is_paper(tmp_path):
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save("deep.png")
    assert (read_picture(tmp_path / "deep.png") == 100).all()
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save("clear.png")
    assert (read_picture(tmp_path / "clear.png") == 255).all()


def test_a_multi_picture_jpeg_gives_its_first_picture(clean, tmp_path):
    clean.save("a.jpg", "MPO", save_all=True, append_images=[clean.rotate(180)], quality=95)
    assert psnr(read_picture(tmp_path / "a.jpg"), np.array(clean)) > 35


DISPLAY_P3 = (0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)
ADOBE_RGB = (0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)


@pytest.mark.parametrize(
    ("primaries", "red"), [(DISPLAY_P3, (234, 51, 35)), (ADOBE_RGB, (220, 0, 0))]
)
def test_a_wide_gamut_profile_keeps_the_colours(primaries, red, tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), primaries, strict=True):
        at = int.from_bytes(profile[profile.index(tag) + 4 :][:4]) + 8
        profile[at : at + 12] = np.round(np.array(primary) * 65536).astype(">i4").tobytes()
    Image.new("RGB", (4, 4), red).save("red.png", icc_profile=bytes(profile))
    np.testing.assert_allclose(read_picture(tmp_path / "red.png")[0, 0], (255, 0, 0), atol=4)


def test_a_file_that_is_no_picture_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("<html>")
    with pytest.raises(StyleError, match=r"a\.jpg cannot be read as a picture"):
        read_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP"])
@given(share=st.floats(0, 1))
def test_a_file_cut_anywhere_reads_whole_or_is_refused(kind, share):
    pixels = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(saved := io.BytesIO(), kind)
    with tempfile.TemporaryDirectory() as folder, suppress(StyleError):
        (file := Path(folder) / "a").write_bytes(saved.getvalue()[: int(share * saved.tell())])
        np.testing.assert_array_equal(read_picture(file), Image.open(saved))


def test_photos_are_found_among_other_files_in_natural_order(tmp_path):
    photos = ["-a, b: ü 写真.PNG", "img2.jpg", "img2.png", "IMG10.JPG", "later/img2.heic"]
    others = [".DS_Store", "._img2.jpg", "Thumbs.db", "img2.xmp", "img2.CR2", "img2.MOV"]
    others += ["workspace/images/img2.png"]
    for name in photos + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "workspace" / "manifest.json").write_text('{"stylecli_workspace": 1}')
    (tmp_path / "later" / "loop").symlink_to(tmp_path)
    found = discover(tmp_path).media
    assert found == [tmp_path / name for name in photos]
    assert unique_names(found) == ["-a, b: ü 写真", "img2", "img2-2", "IMG10", "img2-3"]
