"""JupyterLab, set up for the course."""

import os
import sysconfig
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyterlab.labapp import LabApp
from traitlets import Unicode
from traitlets.config import Config

from course_utils.catalogue import asked_for
from course_utils.paths import EDITIONS, VERSIONS, lesson_paths


class Kernels(KernelSpecManager):
    """Starts Python kernels with the failure notes, which a cell run before any import needs."""

    course_lang = Unicode(help="The kernels' COURSE_LANG.").tag(config=True)

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        spec = super().get_kernel_spec(kernel_name)
        if "ipykernel_launcher" in spec.argv:
            spec.argv = [*spec.argv, "--ext=course_utils.notes"]
        spec.env = {"COURSE_LANG": self.course_lang, **spec.env}
        return spec


def open_jupyterlab(folder: Path, lang: str, jupyter_args: list[str]) -> None:
    """Serve the learner's folder until they stop it."""
    config = Config()
    # A notebook speaks its own edition's language, so a kernel gets only the learner's own setting.
    if own := asked_for():
        config.Kernels.course_lang = "en" if lang == "en" else own
    # These two are for commands typed in JupyterLab's terminal.
    os.environ["COURSE_LANG"] = lang
    os.environ["COURSE_DIR"] = str(folder)
    os.environ["PATH"] = os.pathsep.join(
        [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    )
    first = EDITIONS[lang] / lesson_paths(lang)[0].name
    config.ServerApp.root_dir = str(folder)
    config.ServerApp.allow_root = True  # containers often have no other user
    config.ServerApp.kernel_spec_manager_class = Kernels
    if os.name == "posix":  # A login shell may reset PATH, and lose `memory-course` with it.
        config.ServerApp.terminado_settings = {"shell_command": [os.environ.get("SHELL") or "sh"]}
    config.LabApp.default_url = f"/lab/tree/{first.as_posix()}"
    # These three let the learner see and edit .env, and keep the bookkeeping out of sight.
    config.ContentsManager.allow_hidden = True
    config.ContentsManager.hide_globs = [VERSIONS, ".ipynb_checkpoints", "__pycache__"]
    config.LabApp.app_settings_dir = str(Path(__file__).with_name("lab_settings") / lang)
    server = LabApp.initialize_server(jupyter_args, config=config)  # type: ignore[no-untyped-call]
    os.chdir(folder)  # Terminals open here.
    server.start()
