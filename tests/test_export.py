import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

import stylecli
from stylecli.cloud.thinning import Points, thinned
from stylecli.outputs import mesh
from stylecli.pictures import read_picture
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.stored import read_cloud
from stylecli.workspace import Workspace
from tests.browser import needs_chromium, opened, screenshot
from tests.village import cli, psnr, video_frames, views


@pytest.fixture
def cloud(workspace):
    return read_cloud(Workspace(workspace))


def look_colours():
    return np.load("workspace/looks/vangogh.npz")["rgb"]


def drawn(points, camera):
    return frame_bytes(
        draw_whole(FastSplatter(points.xyz, points.spacing), camera, packed(points.rgb))
    )


def test_points_are_read_back_with_y_up_in_the_looks_colours(cloud):
    assert cli("export", "-o", "scene.ply").stdout == "scene.ply\n"
    read = mesh.open3d().io.read_point_cloud("scene.ply")
    xyz = np.asarray(read.points)
    np.testing.assert_array_equal(
        np.round(np.asarray(read.colors) * 255), look_colours()[~cloud.sky]
    )
    np.testing.assert_allclose(xyz, cloud.xyz[~cloud.sky] * [1, -1, -1])
    assert np.percentile(xyz[:, 1], 10) < 0 < np.percentile(xyz[:, 1], 90)  # the ground is below


def test_splats_are_read_back_by_their_conventions(cloud):
    stylecli.export("scene.ply", photo=True, splats=True)
    rows = trimesh.load("scene.ply").metadata["_ply_raw"]["vertex"]["data"]
    np.testing.assert_allclose(0.5 + 0.28209479 * rows["f_dc_2"], cloud.rgb[:, 2] / 255, atol=1e-5)
    np.testing.assert_array_equal(rows["y"], cloud.xyz[:, 1])
    np.testing.assert_allclose(np.exp(rows["scale_1"]), cloud.spacing / 2, rtol=1e-5)
    assert (1 / (1 + np.exp(-rows["opacity"])) > 0.99).all()
    assert (rows["rot_0"] == 1).all()


def test_the_mesh_lies_on_the_points_in_their_colours(cloud, monkeypatch):
    monkeypatch.setattr(mesh, "_DEPTH", 8)
    stylecli.export("scene.glb", photo=True)
    (read,) = trimesh.load("scene.glb").geometry.values()
    xyz, solid = read.vertices * [1, -1, -1], cloud.only(~cloud.sky)
    gaps, nearest = KDTree(solid.xyz).query(xyz[read.faces[:, 0]])
    assert np.median(gaps) < 0.01
    assert np.median(KDTree(xyz).query(solid.xyz[::20])[0]) < 0.015
    linear = read.visual.vertex_attributes["color"][read.faces[:, 0]]
    assert psnr(255 * linear ** (1 / 2.2), solid.rgb[nearest]) > 35
    ground = xyz[read.faces[:, 0], 1] > np.percentile(solid.xyz[:, 1], 95)
    assert np.median(read.face_normals[ground, 1]) > 0.8


def test_without_open3d_the_message_says_what_to_install(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    result = cli("export", "-o", "scene.glb")
    assert result.exit_code == 1
    assert "[mesh]" in result.stderr
    assert "libusb" in result.stderr


def test_a_thinned_cloud_draws_nearly_the_same(cloud, workspace):
    points, camera = Points(cloud.xyz, cloud.rgb, cloud.spacing), views(workspace)[4].camera
    few = thinned(points, len(cloud) // 3)
    assert len(cloud) // 5 < len(few.xyz) <= len(cloud) // 3
    assert psnr(drawn(few, camera), drawn(points, camera)) > 23


def test_nothing_that_leaves_names_the_users_folders(workspace, photos, tmp_path):
    for name in ("scene.ply", "scene.html"):
        cli("export", "-o", tmp_path / name)
    cli("render-path", "--frames", 2, "-o", tmp_path / "tour.mp4", "--save-path", "path.json")
    assert len(video_frames("tour.mp4")) == 2
    for name in ("scene.ply", "scene.html", "tour.mp4", "path.json"):
        assert not any(f.name.encode() in Path(name).read_bytes() for f in (tmp_path, photos))


@needs_chromium
@pytest.mark.parametrize("size", [(400, 256), (200, 360)], ids=["desktop", "phone"])
def test_the_page_shows_what_we_render_and_turns_when_dragged(cloud, workspace, size):
    Path("keys.txt").write_text("village_03\nvillage_06")
    name = "<b>&$title.html"
    stylecli.export(name, path="keys.txt")
    stylecli.render_path(
        "ours.png", options=stylecli.RenderOptions(path="keys.txt", frames=2, size=size)
    )
    with opened(Path(name).resolve().as_uri(), size, reduced_motion="reduce") as page:
        page.get_by_text("Drag to look around").wait_for()
        assert page.title() == "<b>&$title"
        first = screenshot(page, "nav { display: none }")
        page.mouse.move(100, 60), page.mouse.down(), page.mouse.move(140, 60), page.mouse.up()
        assert psnr(screenshot(page, "nav { display: none }"), first) < 22
    assert psnr(first, read_picture(Path("ours_00000.png"))) > 27
