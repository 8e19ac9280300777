"""The server, and each browser's controls."""

import io
import math
import re
import threading
from contextlib import redirect_stdout
from functools import partial
from unittest.mock import patch

import numpy as np
import viser
from viser.transforms import SO3
from websockets.asyncio import server as sockets

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.geometry.camera import UP, Camera
from stylecli.viewer.scene import ViewedScene

_HOST = "127.0.0.1"
_OWN_PAGES = re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")
_MOVING_PIXELS = 560 * 350
_STILL_PIXELS = 1920 * 1080
_SETTLED_S = 0.15


class Viewer:
    def __init__(self, scene: ViewedScene, look: str | None, port: int) -> None:
        # viser accepts a socket from any site that the browser has open, and has no option for it.
        own_pages_only = patch.object(
            sockets, "serve", partial(sockets.serve, origins=[_OWN_PAGES])
        )
        with own_pages_only, redirect_stdout(io.StringIO()):
            self._server = server = viser.ViserServer(_HOST, port, "stylecli", verbose=False)
        self.url = f"http://{_HOST}:{server.get_port()}"
        self._visitors: dict[int, _Visitor] = {}
        server.gui.configure_theme(show_logo=False, show_share_button=False, dark_mode=True)
        server.scene.set_up_direction(UP)
        start, first = scene.start, server.initial_camera
        first.position, first.look_at = start.position, start.position + start.rotation[2]
        first.up, first.fov = UP, math.radians(start.fov_deg)

        @server.on_client_connect
        async def _(client: viser.ClientHandle) -> None:
            self._visitors[client.client_id] = _Visitor(client, scene, look)

        @server.on_client_disconnect
        async def _(client: viser.ClientHandle) -> None:
            if visitor := self._visitors.pop(client.client_id, None):
                visitor.leave()

    def stop(self) -> None:
        for visitor in list(self._visitors.values()):
            visitor.leave()
        with redirect_stdout(io.StringIO()):
            self._server.stop()


class _Visitor:
    def __init__(self, client: viser.ClientHandle, scene: ViewedScene, look: str | None) -> None:
        self._client, self._scene, gui = client, scene, client.gui
        self._keyframes: list[tuple[Camera, viser.CameraFrustumHandle]] = []
        self._changed, self._gone = threading.Event(), False
        self._look = gui.add_dropdown("Look", scene.looks, initial_value=look)
        gui.add_markdown("Drag to turn, scroll to come closer, and fly with W, A, S, D, Q and E.")
        gui.add_button("Add keyframe").on_click(lambda _: self._add_keyframe())
        gui.add_button("Remove last keyframe").on_click(lambda _: self._remove_keyframe())
        self._seconds = gui.add_number("Seconds", 8.0, min=0.5, max=600.0, step=0.5)
        gui.add_button("Save path").on_click(lambda _: self._save())
        self._status = gui.add_text("Path", "0 keyframes", multiline=True, disabled=True)
        self._look.on_update(lambda _: self._changed.set())
        client.camera.on_update(lambda _: self._changed.set())
        self._changed.set()
        threading.Thread(target=self._keep_drawing, daemon=True).start()

    def leave(self) -> None:
        self._gone = True
        self._changed.set()

    def _camera(self, pixels: float) -> Camera:
        seen = self._client.camera
        height = (pixels / seen.aspect) ** 0.5
        size = (2 * round(height * seen.aspect / 2), 2 * round(height / 2))
        focal_px = size[1] / 2 / math.tan(seen.fov / 2)
        return Camera.centred(size, focal_px, SO3(seen.wxyz).as_matrix().T, seen.position)

    def _say(self, message: str) -> None:
        self._status.value = message  # type: ignore[misc]  # viser hides its setter from mypy

    def _keep_drawing(self) -> None:
        """Small frames while the camera moves, and a full one once it rests."""
        sharp = True
        while True:
            moving = self._changed.wait(None if sharp else _SETTLED_S)
            if moving:
                self._changed.clear()
            if self._gone:
                return
            camera, sharp = self._camera(_MOVING_PIXELS if moving else _STILL_PIXELS), not moving
            try:
                picture = self._scene.draw(camera, self._look.value)
            except StyleError as error:
                self._say(str(error))
            else:
                self._client.scene.set_background_image(picture, "jpeg", jpeg_quality=92)

    def _add_keyframe(self) -> None:
        camera, seen = self._camera(_STILL_PIXELS), self._client.camera
        mark = self._client.scene.add_camera_frustum(
            f"/keyframes/{len(self._keyframes)}",
            seen.fov,
            seen.aspect,
            scale=0.02,
            color=(255, 200, 0),
            wxyz=np.array(seen.wxyz),
            position=camera.position,
        )
        self._keyframes.append((camera, mark))
        self._count()

    def _remove_keyframe(self) -> None:
        if self._keyframes:
            self._keyframes.pop()[1].remove()
        self._count()

    def _count(self) -> None:
        self._say(f"{len(self._keyframes)} keyframe{'s' * (len(self._keyframes) != 1)}")

    def _save(self) -> None:
        if len(self._keyframes) < 2:
            self._say("Add two or more keyframes first.")
            return
        try:
            file = self._scene.save_path([c for c, _ in self._keyframes], self._seconds.value)
        except OSError as error:
            self._say(f"The path could not be saved: {error}")
            return
        command = self._scene.space.command("render-path", "--path", str(file), "-o", "path.mp4")
        progress.log.info(message := f"Saved. Render it with: {command}")
        self._say(message)
