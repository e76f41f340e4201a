"""Fetching LoCoMo from its authors. Its licence is not the course's, so the course has no copy."""

import hashlib
from pathlib import Path

import httpx
from platformdirs import user_cache_path

from memory_kit.errors import CourseError
from memory_kit.translation import tr

_COMMIT = "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376"
URL = f"https://raw.githubusercontent.com/snap-research/locomo/{_COMMIT}/data/locomo10.json"
SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"
BYTES = 2_805_274


def credit() -> str:
    """Who made LoCoMo, and what its licence allows."""
    return tr(
        "LoCoMo is by Adyasha Maharana, Dong-Ho Lee, Sergey Tulyakov, Mohit Bansal, Francesco"
        " Barbieri and Yuwei Fang (arXiv:2402.17753).\nIts licence, CC BY-NC 4.0, allows"
        " non-commercial use only: https://creativecommons.org/licenses/by-nc/4.0/"
    )


def fetch() -> Path:
    """The path of a checked copy in the user's cache, downloaded if there is none."""
    path = user_cache_path("memory-course", appauthor=False) / "locomo10.json"
    try:
        # A copy that was cut short fails the check, and so is fetched again.
        if not (path.is_file() and _genuine(path.read_bytes())):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_download())
    except OSError as error:
        raise _by_hand(
            tr(
                "Cannot keep LoCoMo in {parent} ({strerror})",
                parent=path.parent,
                strerror=error.strerror,
            )
        ) from None
    return path


def _download() -> bytes:
    body = b""
    try:
        with httpx.stream("GET", URL, follow_redirects=True, timeout=30) as response:
            if not response.is_success:
                raise _by_hand(
                    tr(
                        "The download of LoCoMo got HTTP {status_code}",
                        status_code=response.status_code,
                    )
                )
            for chunk in response.iter_bytes(2**18):
                body += chunk
                if len(body) > BYTES:
                    break
    except httpx.HTTPError as error:
        raise _by_hand(
            tr("The download of LoCoMo failed ({name})", name=type(error).__name__)
        ) from None
    if not _genuine(body):
        raise _by_hand(tr("The download does not have LoCoMo's SHA-256, and was not kept"))
    return body


def _genuine(body: bytes) -> bool:
    return hashlib.sha256(body).hexdigest() == SHA256


def _by_hand(problem: str) -> CourseError:
    return CourseError(
        tr("{problem}: save {url} yourself, and pass the file to --data.", problem=problem, url=URL)
    )
