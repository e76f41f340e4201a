"""A saved notebook as a page of MyST Markdown."""

import re
from html import escape
from pathlib import Path
from typing import Any

import nbformat


def fenced(info: str, text: str) -> str:
    """A block that no run of backticks in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{info}\n{text.rstrip()}\n{fence}"


def markdown(path: Path) -> str:
    """Its text as it is, its code highlighted, and its saved outputs as HTML."""
    blocks = []
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "markdown":
            blocks.append(_with_attachments(cell))
            continue
        magic = re.search(r"(?m)^\s*[%!]", cell.source)
        blocks.append(fenced("ipython3" if magic else "python", cell.source))
        for output in cell.outputs:
            blocks.append(fenced("{raw} html", f'<div class="output">{_html(output)}</div>'))
    return "\n\n".join(blocks) + "\n"


def _with_attachments(cell: Any) -> str:
    def picture(link: re.Match[str]) -> str:
        ((kind, data),) = cell.attachments[link[2]].items()
        return _picture(kind, data, link[1])

    return re.sub(r"!\[([^]]*)]\(attachment:([^)]+)\)", picture, cell.source)


def _html(output: Any) -> str:
    forms = output.get("data") or {"text/plain": output.text}
    if "text/html" in forms:
        return str(forms["text/html"])
    if "image/png" in forms:
        return _picture("image/png", forms["image/png"], forms["text/plain"])
    return f"<pre>{escape(forms['text/plain'].rstrip())}</pre>"


def _picture(kind: str, data: str, description: str) -> str:
    return f'<img src="data:{kind};base64,{"".join(data.split())}" alt="{escape(description)}">'
