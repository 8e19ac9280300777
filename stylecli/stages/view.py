"""`view`: the scene in a browser."""

from pathlib import Path
from typing import TYPE_CHECKING

from stylecli.errors import UsageError
from stylecli.options import DEFAULT_WORKSPACE
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.looks import current_look
from stylecli.workspace import Workspace

if TYPE_CHECKING:
    from stylecli.viewer.server import Viewer

PORT = 8080


def view(
    workspace: str | Path = DEFAULT_WORKSPACE, look: str | None = None, port: int = PORT
) -> "Viewer":
    """Serves in the background, at the result's `url`, until its `stop()`."""
    if not 0 <= port <= 65535:
        raise UsageError(f"--port {port} is out of range.", "Use 0 to 65,535.")
    with Workspace(Path(workspace)).locked() as space:
        ensure_cloud(space)
        look = look and current_look(space, look)

        from stylecli.viewer.scene import ViewedScene
        from stylecli.viewer.server import Viewer

        return Viewer(ViewedScene(space), look, port)
