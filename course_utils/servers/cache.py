"""Where `memory-course servers` puts the programs."""

import os
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path


def home() -> Path:
    """The folder that holds one conda environment for each server."""
    folder = user_cache_path("memory-course", appauthor=False).resolve()
    # Under root PostgreSQL runs as nobody, and /root is closed to that user.
    if os.name == "posix" and os.geteuid() == 0 and closed_folder(folder):
        folder = site_cache_path("memory-course", appauthor=False)
    return folder / "servers"


def closed_folder(path: Path) -> Path | None:
    """A folder on the way to `path`, or `path` itself, that other users cannot enter."""
    folders = filter(Path.is_dir, (path, *path.parents))
    return next((folder for folder in folders if not folder.stat().st_mode & 0o001), None)
