"""Installing a server from conda-forge, whole or not at all."""

import asyncio
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from course_utils.servers.backend import Backend, how_to_get_extra, output_of
from course_utils.servers.stall import unless_stalled
from memory_kit.errors import CourseError
from memory_kit.translation import tr


def require_installer() -> None:
    """Raise unless servers can be installed here."""
    if os.name != "posix":
        raise CourseError(
            tr(
                "The course starts servers on Linux and macOS: on Windows, use WSL, or put the URL"
                " of your own server in .env."
            )
        )
    if not find_spec("rattler"):
        raise CourseError(
            tr(
                "The installer, py-rattler, is missing: {how_to_get_extra}",
                how_to_get_extra=how_to_get_extra(),
            )
        )


def install(backend: Backend, channel: str) -> bool:
    """Put the server in the cache. Returns False if it was there already."""
    if backend.installed():
        return False
    try:
        with _workshop(backend.environment.parent) as workshop:
            if backend.installed():  # by the command that we waited for
                return False
            built = workshop / "environment"
            asyncio.run(_build(backend, channel, built))
            if not output_of(built / "bin" / backend.program, "--version"):
                raise _no_build(backend, tr("the one that was downloaded does not run"))
            if backend.environment.exists():  # damaged, or it would have been found
                backend.environment.rename(workshop / "damaged")
            built.rename(backend.environment)
    except OSError as error:
        raise CourseError(
            tr(
                "Could not install {title} in {parent} ({strerror}): make room there, or set"
                " XDG_CACHE_HOME to another folder.",
                title=backend.title,
                parent=backend.environment.parent,
                strerror=error.strerror,
            )
        ) from None
    return True


@contextmanager
def _workshop(home: Path) -> Iterator[Path]:
    """An empty folder in `home`, for one command at a time."""
    import fcntl

    workshop = home / ".partial"
    umask = os.umask(0o022)  # Under root, the user nobody runs these files.
    try:
        home.mkdir(parents=True, exist_ok=True)
        with (home / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(tr("Waiting for another `memory-course servers` to finish."), flush=True)
                fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(workshop, ignore_errors=True)  # left by a command that was killed
            workshop.mkdir()
            try:
                yield workshop
            finally:
                shutil.rmtree(workshop, ignore_errors=True)
    finally:
        os.umask(umask)


async def _build(backend: Backend, channel: str, target: Path) -> None:
    import rattler
    from rattler import exceptions
    from rattler.install import InstallerReporter

    class Progress(InstallerReporter):
        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            received[download_idx] = progress
            bar.update(sum(received.values()) - bar.n)

    received: dict[int, int] = {}
    client = rattler.Client.default_client()
    print(tr("Looking for {title}...", title=backend.title), flush=True)
    try:
        async with unless_stalled(target.parent, received.copy):
            records = await rattler.solve(
                [channel],
                backend.packages,
                gateway=rattler.Gateway(target.with_name("index"), client=client),
                virtual_packages=rattler.VirtualPackage.detect(),
            )
            size = sum(record.size or 0 for record in records)
            with tqdm(desc=tr("Downloading"), total=size, unit="B", unit_scale=True) as bar:
                await rattler.install(
                    records,
                    target,
                    cache_dir=target.with_name("packages"),
                    client=client,
                    reporter=Progress(),  # type: ignore[abstract]  # the other events do nothing
                    # A conda environment has its own path written into its files.
                    alternative_target_prefix=backend.environment,
                )
    except exceptions.SolverError:
        raise _no_build(backend, tr("{channel} has none", channel=channel)) from None
    except (
        exceptions.GatewayError,
        exceptions.InstallerError,
        exceptions.InvalidChannelError,
        exceptions.IoError,
        TimeoutError,
    ) as error:
        cause = " ".join(str(error).split())[:300]
        raise CourseError(
            tr(
                "{title} was not installed ({cause}): check your network and free disk space and"
                " run the command again, or name a mirror with --channel.",
                title=backend.title,
                cause=cause,
            )
        ) from None


def _no_build(backend: Backend, reason: str) -> CourseError:
    return CourseError(
        tr(
            "There is no build of {title} for this {system} {machine} ({reason}). Put your own"
            " `{program}` on the PATH, or set {variable} in .env to a server elsewhere, such as"
            " one from `docker compose up -d` in the checkout.",
            title=backend.title,
            system=platform.system(),
            machine=platform.machine(),
            reason=reason,
            program=backend.program,
            variable=backend.variable,
        )
    )
