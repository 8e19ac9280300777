"""`evaluate`: how steady and how stylized a look is, beside two baselines."""

import json
from contextlib import suppress
from pathlib import Path

from stylecli import __version__, progress
from stylecli.errors import UsageError
from stylecli.files import digest, whole_file
from stylecli.options import DEFAULT_WORKSPACE, Compute
from stylecli.stages.fallback import on_any_device
from stylecli.stages.looks import compute_for, current_look, weights_digest
from stylecli.workspace import Record, Workspace


def evaluate(
    workspace: str | Path = DEFAULT_WORKSPACE,
    look: str | None = None,
    compute: Compute = Compute(),
    force: bool = False,
    report: str | Path | None = None,
) -> Record:
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report {report} is not a page's name.", "Use FILE.html.")
    with Workspace(Path(workspace)).locked() as space:
        look = current_look(space, look)
        compute = compute_for(space, look, compute)
        results = (space.manifest["looks"][look]["result"], space.preprocessed()["result"])
        key = digest(results, weights_digest(compute), __version__)
        file = space.root / "evaluations" / f"{look}.json"
        kept: Record = {}
        with suppress(OSError, ValueError):
            kept = json.loads(file.read_bytes())
        if skipped := not force and kept.get("key") == key:
            progress.log.info(f"The look {look} is already evaluated.")
        result = {"path": str(report or file), "skipped": skipped, "look": look}

        def judge(compute: Compute) -> None:
            from stylecli.outputs.report import write_report
            from stylecli.stages.judging import Judging

            judging = Judging(space, look, compute)
            if not skipped:
                kept.update(key=key, results=judging.measure())
                with whole_file(file) as partial:
                    partial.write_text(json.dumps(kept, indent=1), encoding="utf-8")
            if report:
                write_report(result | kept["results"], judging.galleries(), Path(report))

        if report or not skipped:
            on_any_device(judge, compute)
    return result | kept["results"]
