"""Pack what a release leaves in a learner's hands: `python freeze.py ARCHIVE.tar.xz`.

Run it with the release's own Python, in the release's own checkout. The tests read the archive
and not git's history, which a shallow clone or a download does not have.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.store.sqlite import SqliteStore

from course_utils import ConversationMemory, get_embeddings
from course_utils.cli import main

CONVERSATIONS = [
    (
        datetime(2025, 1, 12, 9, 30),
        [
            HumanMessage("I live in Lisbon. Do you know it?", name="Maya", id="1"),
            AIMessage("I do. It has seven hills and yellow trams.", id="2"),
            HumanMessage("我对花生过敏，要小心。", id="3"),
        ],
    ),
    (
        datetime(2025, 6, 20, tzinfo=UTC),
        [
            HumanMessage("Yesterday I bought a red kayak.", id="4"),
            AIMessage("Enjoy the river!", id="5"),
        ],
    ),
]
CHATS = {
    "home": ["Hi, I'm Maya.", "I'm allergic to peanuts.", "The gate opens at 6."],
    "kyoto": ["Book a hotel in Kyoto for 3 nights."],
}


def fill(folder):
    for lang in ("en", "zh"):
        main(["--dir", str(folder / "my-course"), "--lang", lang, "--no-launch"])
    edited = folder / "my-course" / "02_threads.ipynb"
    notebook = json.loads(edited.read_bytes())
    notebook["cells"][0]["source"].append("\n\nMy own note: 记住这个.")
    edited.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
    with (folder / "my-course" / ".env").open("a", encoding="utf-8") as settings:
        settings.write("\nEMBEDDING_MODEL=lexical\n")

    with SqliteStore.from_conn_string(str(folder / "recall.db")) as store:
        store.setup()
        for name in ("lexical", "local"):
            for at, messages in CONVERSATIONS:
                ConversationMemory(store, get_embeddings(name)).add(name, messages, at)

    for name in ("examples/travel_assistant.py", "docs/reference.md"):
        shutil.copy(name, folder)
    for thread, texts in CHATS.items():
        command = [sys.executable, "travel_assistant.py", "--user", "maya", "--thread", thread]
        env = os.environ | {"EMBEDDING_MODEL": "lexical"}
        subprocess.run(command, cwd=folder, env=env, input="\n".join(texts), text=True, check=True)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "w:xz") as archive:
        fill(Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            archive.add(path, path.name, filter=anonymous)
