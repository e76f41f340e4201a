"""Writing a file so that a kill leaves the old content or the new."""

import os
from pathlib import Path


def write_whole(path: Path, content: bytes, mode: int = 0o666, durable: bool = False) -> None:
    """Write, then rename. The caller holds a lock. `durable` also outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode)
    partial.write_bytes(content)
    if durable:
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
    partial.replace(path)
