"""A coloured mesh by Poisson reconstruction in Open3D, as GLB."""

import json
import struct
from pathlib import Path
from types import ModuleType

import numpy as np
from scipy.spatial import KDTree

from stylecli import progress
from stylecli.cloud.thinning import Points, merged
from stylecli.errors import StyleError
from stylecli.files import whole_file
from stylecli.hardware.parallel import core_count
from stylecli.outputs.ply import Y_UP

_DEPTH = 10  # of the octree
_KEPT = 98  # percent of the points, the nearest: the rest would make every cell coarser
_REACH = 2.0  # cells or spacings: surface farther than this from any point is made up


def open3d() -> ModuleType:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise StyleError(
            f"A mesh needs Open3D, which cannot be imported ({error}).",
            "Install stylecli with its `mesh` extra: `pip install '.[mesh]'` in its folder. On "
            "Debian or Ubuntu, also `apt install libegl1 libgl1 libgomp1 libusb-1.0-0`.",
        ) from error
    return open3d


def write_mesh(points: Points, eyes: np.ndarray, path: Path) -> None:
    """`eyes` holds the position of the camera that gave each point."""
    o3d = open3d()
    distance = np.linalg.norm(points.xyz - np.median(points.xyz, axis=0), axis=1)
    near = distance <= np.percentile(distance, _KEPT)
    points, eyes = points.only(near), eyes[near]
    extent, tree = np.ptp(points.xyz, axis=0).max(), KDTree(points.xyz, balanced_tree=False)
    depth = int(np.clip(np.log2(extent / np.median(points.spacing)), 5, _DEPTH))
    cell = extent / 2**depth
    with progress.step("Building the mesh"):
        few = merged(points, np.full(len(eyes), cell), np.zeros(len(eyes)))
        cloud = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(few.xyz.astype(float)))
        towards = eyes[tree.query(few.xyz, eps=1, workers=-1)[1]] - few.xyz
        cloud.normals = o3d.utility.Vector3dVector(towards)  # new normals keep to this side
        cloud.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))
        with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
            mesh, _ = o3d.geometry.TriangleMesh.create_from_point_cloud_poisson(
                cloud, depth, scale=1.02, n_threads=core_count()
            )
        gaps, nearest = tree.query(np.asarray(mesh.vertices), workers=-1)
        mesh.vertex_colors = o3d.utility.Vector3dVector(points.rgb[nearest] / 255)
        mesh.remove_vertices_by_mask(gaps > _REACH * np.maximum(cell, points.spacing[nearest]))
    parts = (mesh.vertices, mesh.vertex_colors, mesh.triangles)
    _write_glb(path, *(np.asarray(part) for part in parts))


def _write_glb(path: Path, xyz: np.ndarray, rgb: np.ndarray, triangles: np.ndarray) -> None:
    """Unlit, since the light is in the paint, and with the linear colours that glTF asks for.

    Open3D's own writer does neither.
    """
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = (xyz * Y_UP).astype("<f4")
    parts = [xyz, linear.astype("<f4"), triangles.astype("<u4").ravel()]
    starts = np.cumsum([0, *(part.nbytes for part in parts)]).tolist()
    vectors = {"componentType": 5126, "type": "VEC3", "count": len(xyz)}
    primitive = {"attributes": {"POSITION": 0, "COLOR_0": 1}, "indices": 2, "material": 0}
    description = {
        "asset": {"version": "2.0", "generator": "stylecli"},
        "extensionsUsed": ["KHR_materials_unlit"],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [
            {
                "doubleSided": True,
                "pbrMetallicRoughness": {"metallicFactor": 0},
                "extensions": {"KHR_materials_unlit": {}},
            }
        ],
        "accessors": [
            {"bufferView": 0, **vectors, "min": xyz.min(0).tolist(), "max": xyz.max(0).tolist()},
            {"bufferView": 1, **vectors},
            {"bufferView": 2, "componentType": 5125, "type": "SCALAR", "count": triangles.size},
        ],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": part.nbytes}
            for start, part in zip(starts[:-1], parts, strict=True)
        ],
        "buffers": [{"byteLength": starts[-1]}],
    }
    text = json.dumps(description).encode()
    text += b" " * (-len(text) % 4)
    with whole_file(path) as partial, partial.open("wb") as file:
        file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + starts[-1]))
        file.write(struct.pack("<I4s", len(text), b"JSON") + text)
        file.write(struct.pack("<I4s", starts[-1], b"BIN\0"))
        file.writelines(part.tobytes() for part in parts)
