import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import stylecli
from stylecli.capture.video import extract_frames
from stylecli.demo.raycast import photograph
from stylecli.geometry.paths import tour
from stylecli.outputs.video import write_video
from stylecli.pictures import read_picture
from tests.village import CAMERAS, ffmpeg, psnr, video_frames

HLG = "zscale=tin=bt709:pin=bt709:min=bt709:t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A walk in which only every third frame is sharp, and those frames."""
    cameras = [camera.in_world(np.eye(3, 4) / 15) for camera in CAMERAS]
    walk = [c.in_world(np.eye(3, 4) * 15) for c in tour(cameras).frames(150, (256, 160))]
    frames = [photograph(camera) for camera in walk]
    shaken = [ndimage.uniform_filter1d(f, 5, 1) if i % 3 else f for i, f in enumerate(frames)]
    path = tmp_path_factory.mktemp("clip") / "walk.mp4"
    write_video(shaken, (256, 160), 30, path)
    return path, frames


def chosen(video, folder):
    folder.mkdir()
    return {int(p.stem[6:]): read_picture(p) for p in extract_frames(video, 1024, folder)}


def test_sharp_frames_are_chosen_all_along(clip, tmp_path):
    numbers = np.array(list(chosen(clip[0], tmp_path / "frames")))
    assert (numbers % 3 == 0).mean() > 0.9
    assert np.diff([0, *numbers, 149]).max() < 20


@pytest.mark.parametrize("kind", ["rotated", "hdr", "variable rate"])
def test_phone_videos_give_the_same_pictures(clip, kind, tmp_path):
    path, frames = clip
    if kind == "rotated":
        ffmpeg("-i", path, "-vf", "transpose=clock", "-crf", 12, "side.mp4")
        ffmpeg("-display_rotation", 90, "-i", "side.mp4", "-c", "copy", "phone.mov")
    elif kind == "hdr":
        ffmpeg("-i", path, "-vf", f"{HLG},format=yuv420p10le", "-crf", 8, "phone.mov")
    else:
        slowed = ("-vf", "setpts=PTS*(1+N/100)", "-fps_mode", "passthrough")
        ffmpeg("-i", path, *slowed, "-crf", 12, "phone.mov")
    found = chosen(tmp_path / "phone.mov", tmp_path / "frames")
    assert len(found) > 10
    assert np.median([psnr(picture, frames[n]) for n, picture in found.items()]) > 26


def test_a_video_becomes_a_scene(clip):
    result = stylecli.preprocess(clip[0])
    assert result["kind"] == "video"
    assert result["images_registered"] == result["images_found"] > 10


def test_a_still_or_broken_video_is_refused(clip, tmp_path):
    write_video([clip[1][0]] * 30, (256, 160), 30, tmp_path / "still.mp4")
    with pytest.raises(stylecli.StyleError, match="hardly moves"):
        stylecli.preprocess("still.mp4")
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    with pytest.raises(stylecli.StyleError, match="cannot be read as a video"):
        stylecli.preprocess("broken.mp4")


def test_output_is_tagged_h264_with_true_colours(tmp_path):
    colours = np.uint8([[220, 30, 30], [30, 200, 60], [20, 40, 210], [255] * 3, [0] * 3])
    frames = [np.tile(colour, (22, 38, 1)) for colour in colours]
    write_video(frames, (38, 22), 30, path := tmp_path / "-a: b.mp4")
    np.testing.assert_allclose(video_frames(path).astype(int), frames, atol=4)
    described = ffmpeg("-i", path, "-f", "null", "-").stderr.decode()
    assert "h264" in described
    assert "yuv420p(tv, bt709" in described
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_a_failed_render_leaves_the_old_video(tmp_path):
    def frames():
        yield np.zeros((16, 16, 3), np.uint8)
        raise KeyboardInterrupt

    (tmp_path / "tour.mp4").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_video(frames(), (16, 16), 30, tmp_path / "tour.mp4")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_stream_is_all_that_stdout_holds_and_a_closed_pipe_ends_quietly(scene, tmp_path):
    command = [sys.executable, "-m", "stylecli", "render-path", "--photo", "--out", "-", "-q"]
    command += ["-w", scene, "--device", "cpu"]
    stream = subprocess.run([*command, "--frames", "5"], capture_output=True, check=True).stdout
    (tmp_path / "stream.mp4").write_bytes(stream)
    assert video_frames(tmp_path / "stream.mp4").shape == (5, 256, 400, 3)
    assert b"moof" in stream
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        job.stdout.read(10)
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 0)
