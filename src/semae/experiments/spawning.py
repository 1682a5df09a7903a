"""A run's processes on this machine, started as torchrun would. None outlives the others or its parent."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from semae.core.errors import SemaeError, explained
from semae.core.garbage_collection import collect_rarely, skip_last_collection
from semae.experiments.console import lock_bars_locally, show_messages
from semae.experiments.identity import Run
from semae.experiments.ranks import cluster_of, count_processes
from semae.numerics.threads import count_available_cores


def spawn(run: Run, folder: Path, sweep: str | None) -> None:
    n_ranks = count_processes(run.config["trainer"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shared = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": port,
        "WORLD_SIZE": n_ranks,
        "GROUP_RANK": 0,
        "OMP_NUM_THREADS": max(1, count_available_cores() // n_ranks),
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / "task").write_text(json.dumps([asdict(run), str(folder), sweep]), encoding="utf-8")
        ranks = []
        for rank in range(n_ranks):
            own = {name: str(value) for name, value in (shared | {"RANK": rank, "LOCAL_RANK": rank}).items()}
            command = [sys.executable, "-P", "-m", __name__, str(scratch)]
            ranks.append(
                subprocess.Popen(command, env=loopback | dict(os.environ) | own, stdin=subprocess.PIPE)
            )
            stack.enter_context(ranks[-1])
            stack.callback(ranks[-1].kill)
        while None in (codes := [rank.poll() for rank in ranks]) and not any(codes):
            time.sleep(0.05)
        if any(codes):
            # The first to fail has the cause; the others have only lost their peer.
            errors = sorted(scratch.glob("error-*"))
            died = f"A process of the run ended with code {next(filter(None, codes))}."
            raise SemaeError(
                errors[0].read_text(encoding="utf-8") if errors and min(filter(None, codes)) > 0 else died
            )


def run_rank_process(scratch: Path) -> None:
    def follow_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    collect_rarely()
    lock_bars_locally()
    from semae.experiments.run import execute, run_nonzero_rank

    fields, folder, sweep = json.loads((scratch / "task").read_text(encoding="utf-8"))
    try:
        if os.environ["RANK"] == "0":
            show_messages()
            execute(Run(**fields), Path(folder), sweep, cluster_of(None))
        else:
            run_nonzero_rank(Run(**fields), Path(folder), cluster_of(None))
    except KeyboardInterrupt:
        os._exit(130)
    except Exception as error:
        (scratch / f"error-{time.time_ns()}").write_text(explained(error), encoding="utf-8")
        os._exit(1)
    skip_last_collection()


if __name__ == "__main__":
    run_rank_process(Path(sys.argv[1]))
