"""From COLMAP's reconstruction to upright pinhole photos in the standard world frame."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pycolmap

from stylecli.capture.photos import Photo
from stylecli.capture.posed import read_colmap_depth
from stylecli.capture.undistort import Undistortion
from stylecli.geometry.frame import standard_frame
from stylecli.geometry.sparse import Sighting, SparseScene
from stylecli.hardware.parallel import threaded
from stylecli.pictures import resized, to_bytes, write_png


@dataclass(frozen=True, eq=False)
class PosedPhotos:
    names: list[str]
    scene: SparseScene
    world_from_input: np.ndarray  # (3, 4) similarity


def undistort_all(
    model: pycolmap.Reconstruction, photos: list[Photo], folder: Path, depths: Path
) -> PosedPhotos:
    """Writes each placed photo to `folder` as NAME.png, and any given depth as NAME.npy."""
    numbers = sorted(model.reg_image_ids())
    points = dict(model.points3D.items())
    index = {point_id: number for number, point_id in enumerate(points)}
    xyz = np.array([point.xyz for point in points.values()])
    undistortion = lru_cache(8)(lambda camera_id: Undistortion(model.cameras[camera_id]))

    def convert(number: int) -> Sighting:
        image, photo = model.images[number], photos[number - 1]
        lens = undistortion(image.camera_id)
        picture = np.ascontiguousarray(np.rot90(lens.picture(photo.pixels()), photo.turns_left))
        write_png(folder / f"{photo.name}.png", picture)

        stored = replace(lens.camera, cam_from_world=np.array(image.cam_from_world().matrix()))
        camera = stored
        for _ in range(photo.turns_left):
            camera = camera.turned_left()
        seen = image.get_observation_points2D()
        rays = lens.rays_of(np.array([point.xy for point in seen]).reshape(-1, 2))
        pixels, depth = camera.project(rays @ stored.rotation + stored.position)
        inside = camera.contains(pixels, depth)
        ids = np.array([index[point.point3D_id] for point in seen], int)[inside]
        if photo.given and photo.given.depth_file:
            given = lens.depth(read_colmap_depth(photo.given.depth_file))
            np.save(depths / f"{photo.name}.npy", np.rot90(given, photo.turns_left))
        return Sighting(camera, ids, pixels[inside], _colours_around(picture, pixels[inside]))

    found = SparseScene(xyz, list(threaded(convert, numbers, "Undistorting photos")))
    depth = float(np.median(np.concatenate([found.depths(i) for i in range(len(numbers))])))
    frame = standard_frame([sighting.camera for sighting in found.sightings], depth)
    scene = SparseScene(
        xyz @ frame[:, :3].T + frame[:, 3],
        [replace(sighting, camera=sighting.camera.in_world(frame)) for sighting in found.sightings],
    )
    return PosedPhotos([photos[number - 1].name for number in numbers], scene, frame)


def _colours_around(picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    size = np.array(picture.shape[1::-1])
    small = np.maximum(size // 4, 1)
    at = (pixels * small / size).astype(int)
    return resized(picture, (small[0], small[1]))[at[:, 1], at[:, 0]] / 255


def write_colmap_model(posed: PosedPhotos, folder: Path) -> None:
    """For other programs: a binary model of exactly the undistorted photos."""
    model = pycolmap.Reconstruction()
    tracks = [pycolmap.Track() for _ in posed.scene.xyz]
    colours = np.zeros((len(tracks), 3), np.uint8)
    for number, (name, seen) in enumerate(zip(posed.names, posed.scene.sightings, strict=True), 1):
        camera = seen.camera
        lens = pycolmap.Camera(
            camera_id=number,
            model="PINHOLE",
            width=camera.size[0],
            height=camera.size[1],
            params=[*camera.focal_px, *camera.principal_px],
        )
        model.add_camera_with_trivial_rig(lens)
        image = pycolmap.Image(
            name=f"{name}.png", keypoints=seen.pixels, camera_id=number, image_id=number
        )
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(camera.cam_from_world))
        colours[seen.points] = to_bytes(seen.colours)
        for feature, point in enumerate(seen.points.tolist()):
            tracks[point].add_element(number, feature)
    for xyz, track, colour in zip(posed.scene.xyz, tracks, colours, strict=True):
        if track.length() >= 2:
            model.add_point3D(xyz, track, colour)
    model.update_point_3d_errors()
    folder.mkdir(parents=True)
    model.write(folder)
