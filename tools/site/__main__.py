"""Build the lessons and the docs as a static site, in both languages."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from course_utils.paths import COURSE_ROOT, EDITIONS
from tools.site import links
from tools.site.edition import Edition, SiteError

CONFIGURATION = COURSE_ROOT / "docs" / "site"
SPHINX_LANGUAGES = {"en": "en", "zh": "zh_CN"}


def build(out: Path, root: Path = COURSE_ROOT) -> None:
    """Build the site afresh, and put it in `out` only if it has no warning or broken link."""
    if not all(map(find_spec, ("sphinx", "myst_parser", "furo"))):
        raise SiteError("Sphinx is missing: use uv run --group site python -m tools.site")
    is_site = all((out / folder / ".buildinfo").is_file() for folder in EDITIONS.values())
    if out.exists() and not is_site and (out.is_file() or any(out.iterdir())):
        raise SiteError(f"{out} holds something other than this site: choose another --out")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        scratch = Path(folder)
        for lang in EDITIONS:
            # Sphinx compiles catalogues where they lie, so it gets a copy.
            shutil.copytree(CONFIGURATION / "locales", scratch / lang / "locales")
            (scratch / lang / "extra").mkdir()
            Edition(root.resolve(), lang, scratch / lang).write()
        list(pool.map(lambda lang: _run_sphinx(lang, scratch), EDITIONS))
        if faults := links.faults(scratch / "site"):
            raise SiteError("\n".join(faults))
        if is_site:
            shutil.rmtree(out)
        shutil.copytree(scratch / "site", out, dirs_exist_ok=True)


def _run_sphinx(lang: str, scratch: Path) -> None:
    sources = scratch / lang
    command = [
        *(sys.executable, "-m", "sphinx", "--quiet", "--no-color", "--fail-on-warning"),
        *("--conf-dir", CONFIGURATION, "--doctree-dir", scratch / f"{lang}-doctrees"),
        *("--define", f"language={SPHINX_LANGUAGES[lang]}"),
        *("--define", f"html_extra_path={sources / 'extra'}"),
        *(sources, scratch / "site" / EDITIONS[lang]),
    ]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SiteError(done.stderr.replace(str(scratch), "").strip())


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.site", description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=COURSE_ROOT / "_site", help="its folder (default: _site)"
    )
    out = parser.parse_args().out.resolve()
    try:
        build(out)
    except (SiteError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    print(f"Open {(out / 'index.html').as_uri()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
