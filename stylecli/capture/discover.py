"""What kind of input a path is, and which files belong to it. No file is decoded here."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stylecli.errors import StyleError
from stylecli.files import digest, file_digest, natural_key
from stylecli.limits import MAX_PHOTOS, MIN_PHOTOS, PICTURE_ENDINGS, VIDEO_ENDINGS
from stylecli.workspace import FORMAT_KEY, MANIFEST

Kind = Literal["photos", "video", "colmap", "transforms", "llff"]
_TRANSFORMS = ("transforms.json", "transforms_train.json")


@dataclass(frozen=True)
class Capture:
    kind: Kind
    root: Path
    media: list[Path]  # the pictures in name order, or the one video
    poses: Path | None = None  # the file or folder that holds given cameras

    def fingerprint(self) -> str:
        """Changes whenever a file that the result depends on does."""
        files = list(self.media)
        if self.kind == "colmap" and self.poses:
            files += sorted(path for path in self.poses.iterdir() if path.is_file())
            files += sorted((self.root / "stereo" / "depth_maps").rglob("*.bin"))
        elif self.poses:
            files.append(self.poses)
        return digest(self.kind, [(os.path.relpath(f, self.root), file_digest(f)) for f in files])


def discover(path: Path) -> Capture:
    if not path.exists():
        raise StyleError(f"{path} does not exist.", "Name a folder of photos, or a video file.")
    if path.is_file():
        if path.suffix.lower() in VIDEO_ENDINGS:
            return Capture("video", path.parent, [path])
        if path.suffix.lower() == ".json":
            return _transforms(path)
        raise StyleError(
            f"{path} is one file, and not a video.",
            f"Name a folder with at least {MIN_PHOTOS} photos of the place, or a video file.",
        )
    for name in _TRANSFORMS:
        if (path / name).is_file():
            return _transforms(path / name)
    pictures = _files(_picture_folder(path), PICTURE_ENDINGS)
    if not pictures and len(videos := _files(path, VIDEO_ENDINGS)) == 1:
        return discover(videos[0])
    check_count(len(pictures), path)
    if model := _colmap_model(path):
        return Capture("colmap", path, pictures, model)
    if (path / "poses_bounds.npy").is_file():
        return Capture("llff", path, pictures, path / "poses_bounds.npy")
    return Capture("photos", path, pictures)


def check_count(count: int, where: Path, kind: Kind = "photos") -> None:
    if count < MIN_PHOTOS and kind == "video":
        raise StyleError(
            f"The view hardly moves in {where}, so it holds no depth.",
            "Film while you walk slowly around the subject.",
        )
    if count < MIN_PHOTOS:
        raise StyleError(
            f"{where} gives {count} usable photos, and at least {MIN_PHOTOS} are needed.",
            "Take 10 or more (JPEG, PNG, HEIC, WebP or TIFF), a step apart, of the same subject.",
        )
    if count > MAX_PHOTOS:
        raise StyleError(
            f"{where} holds {count} photos, and the limit is {MAX_PHOTOS}.",
            "Keep every second or third photo, or split the place into parts.",
        )


def _transforms(file: Path) -> Capture:
    from stylecli.capture.posed import listed_pictures

    pictures = listed_pictures(file)
    check_count(len(pictures), file)
    return Capture("transforms", file.parent, pictures, file)


def _picture_folder(root: Path) -> Path:
    """Data sets keep photos in `images` (or a reduced `images_4`) beside depth maps and masks."""
    if any(path.suffix.lower() in PICTURE_ENDINGS for path in root.glob("[!.]*")) and not (
        _colmap_model(root) or (root / "poses_bounds.npy").exists()
    ):
        return root
    folders = (root / f"images{factor}" for factor in ("", "_2", "_4", "_8"))
    return next((folder for folder in folders if folder.is_dir()), root)


def _colmap_model(root: Path) -> Path | None:
    """Of several models, the one with the most to say about its images."""
    folders = [root, root / "sparse", *root.glob("sparse/*"), *root.glob("colmap/sparse/*")]
    lists = [
        folder / f"images.{ending}"
        for folder in folders
        for ending in ("bin", "txt")
        if all((folder / f"{name}.{ending}").is_file() for name in ("images", "cameras"))
    ]
    return max(lists, key=lambda file: file.stat().st_size).parent if lists else None


def _files(folder: Path, endings: frozenset[str]) -> list[Path]:
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited or (here != folder and MANIFEST in names and _is_ours(here)):
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "@eaDir")))
        paths = (here / name for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in endings and path.is_file()]
    return sorted(found, key=lambda path: natural_key(path.relative_to(folder).as_posix()))


def _is_ours(folder: Path) -> bool:
    return FORMAT_KEY.encode() in (folder / MANIFEST).read_bytes()
