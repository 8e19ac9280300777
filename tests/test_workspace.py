"""Staleness, and what must never be lost."""

import json
import os
import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stylecli
from stylecli import CloudOptions, PreprocessOptions, RenderOptions, StyleError
from stylecli.files import whole_file
from stylecli.style.library import find_style
from stylecli.workspace import Workspace
from tests.village import DRAFT, contents, remedy

ONE_FRAME = RenderOptions(frames=1)


def test_a_changed_photo_makes_all_stale_and_the_look_is_kept_and_refused(photos, workspace):
    folder, options = shutil.copytree(photos, workspace.parent / "in"), PreprocessOptions(holdout=8)
    assert stylecli.preprocess(folder, options=options)["skipped"]
    Image.open(folder / "village_09.jpg").save(folder / "village_09.jpg", quality=60)
    assert stylecli.info()["preprocess"]["status"] == "stale"
    look = (workspace / "looks" / "vangogh.npz").read_bytes()
    assert not stylecli.preprocess(folder, options=options)["skipped"]
    assert stylecli.info()["cloud"]["status"] == "stale"
    with pytest.raises(StyleError, match="older than the scene's cloud") as refusal:
        stylecli.render_path("a.mp4", options=ONE_FRAME)
    assert (workspace / "looks" / "vangogh.npz").read_bytes() == look
    remedy(refusal)
    assert stylecli.render_path("a.mp4", options=ONE_FRAME)["look"] == "vangogh"


def test_other_photos_do_not_replace_a_scene_that_has_looks(photos, workspace, tmp_path):
    shutil.copytree(photos, tmp_path / "other", ignore=shutil.ignore_patterns("*9.jpg"))
    before = contents(workspace)
    with pytest.raises(StyleError, match=r"looks of other photos .*: vangogh"):
        stylecli.preprocess("other")
    assert contents(workspace) == before


def test_a_look_outlives_a_rebuild_of_the_same_cloud_only(workspace):
    stylecli.build_cloud(force=True)
    assert stylecli.info()["looks"]["vangogh"]["status"] == "current"
    stylecli.build_cloud(options=CloudOptions(20_000))
    assert stylecli.info()["looks"]["vangogh"]["status"] == "stale"


def test_a_render_is_skipped_only_while_nothing_changed(workspace, tmp_path):
    def skipped(options=ONE_FRAME):
        return stylecli.render_path("a.mp4", options=options)["skipped"]

    assert [skipped(), skipped(), skipped(RenderOptions(frames=2)), skipped()] == [0, 1, 0, 0]
    (tmp_path / "a.mp4").write_bytes(b"cut short")
    assert [skipped(), skipped()] == [0, 1]
    stylecli.stylize("harvest", options=stylecli.StylizeOptions("vangogh", quality="draft"))
    assert not skipped()


def test_paintings_with_one_file_name_get_their_own_looks(workspace, tmp_path):
    shutil.copy(find_style("harvest"), "vangogh.jpg")
    assert stylecli.stylize("vangogh.jpg", options=DRAFT)["look"] == "vangogh-2"
    assert stylecli.info()["newest_look"] == "vangogh-2"
    again = stylecli.stylize("vangogh", options=DRAFT)
    assert (again["look"], again["skipped"]) == ("vangogh", True)
    assert stylecli.info()["newest_look"] == "vangogh"


def test_a_folder_of_the_users_is_not_made_a_workspace(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "mine" / "images")
    with pytest.raises(StyleError, match="is not a workspace"):
        stylecli.preprocess(photos, "mine")
    assert contents(tmp_path / "mine" / "images") == contents(photos)


def test_frames_replace_our_own_but_never_the_users(workspace, tmp_path):
    stylecli.render_path("out/", options=RenderOptions(frames=3))
    (tmp_path / "out" / "frame_00002.png").write_text("retouched")
    stylecli.render_path("out/", options=ONE_FRAME)
    assert sorted(p.stem for p in tmp_path.glob("out/*")) == ["frame_00000", "frame_00002"]
    with pytest.raises(StyleError, match=r"frame_00002\.png exists"):
        stylecli.render_path("out/", options=RenderOptions(frames=3))


@pytest.mark.parametrize("name", ["cloud.npz", "looks/vangogh.npz", "views.json"])
def test_a_damaged_file_is_named_and_its_remedy_works(workspace, name):
    (workspace / name).write_bytes((workspace / name).read_bytes()[:500])
    with pytest.raises(StyleError, match=f"{name} is damaged") as refusal:
        stylecli.render_path("a.mp4", options=ONE_FRAME)
    remedy(refusal)
    assert stylecli.render_path("a.mp4", options=ONE_FRAME)["frames"] == 1


def test_a_moved_workspace_of_the_first_release_opens_whole(workspace, tmp_path):
    stylecli.render_path("before/", options=ONE_FRAME)
    manifest = json.loads((workspace / "manifest.json").read_bytes())
    del manifest["looks"]["vangogh"]["options"]["variation"]
    manifest["preprocess"]["source"] = "/gone"
    (workspace / "manifest.json").write_text(json.dumps(manifest))
    moved = workspace.rename(tmp_path / "elsewhere")
    assert stylecli.stylize("vangogh", moved, DRAFT)["skipped"]
    stylecli.render_path("after/", moved, ONE_FRAME)
    assert contents(tmp_path / "after") == contents(tmp_path / "before")


def test_a_pickle_in_a_workspace_is_damage_and_is_not_run(workspace, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(workspace / "cloud.npz", xyz=np.array([Trap()]))
    with pytest.raises(StyleError, match=r"cloud\.npz is damaged"):
        stylecli.render_path("a.mp4", options=ONE_FRAME)
    assert not (tmp_path / "ran").exists()


@given(st.lists(st.tuples(st.sampled_from(["photos", "cloud", "a", "b"]), st.integers(0, 1))))
def test_a_look_is_current_exactly_while_all_that_it_was_made_from_is(history):
    with tempfile.TemporaryDirectory() as folder:
        space, photos, cloud, made = Workspace(Path(folder), may_be_new=True), 0, None, {}
        (space.root / "looks").mkdir()
        for stage, option in [("photos", 0), *history]:
            if stage == "photos":
                space.manifest["preprocess"] = {"result": (photos := option)}
            elif stage == "cloud":
                space.manifest["cloud"] = {"input": photos, "result": (cloud := [photos, option])}
                space.cloud_file.touch()
            elif space.cloud_status() == "current":
                space.manifest["looks"][stage], made[stage] = {"input": cloud}, cloud
                space.look_file(stage).touch()
            expected = {name for name, on in made.items() if on == cloud and on[0] == photos}
            assert set(space.current_looks()) == expected


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"stylecli_workspace": 99}))
    with pytest.raises(StyleError, match="newer stylecli"):
        stylecli.info(tmp_path)


def test_a_second_command_waits_for_the_first(workspace, tmp_path):
    second = threading.Thread(target=stylecli.render_path, args=("a.mp4", workspace, ONE_FRAME))
    with Workspace(workspace).locked():
        second.start()
        second.join(1)
        assert not (tmp_path / "a.mp4").exists()
    second.join()
    assert (tmp_path / "a.mp4").exists()


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), whole_file(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
