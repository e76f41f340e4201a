"""Telling a key or password from other text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# The name must end this way, so that max_tokens, token_count and api_key_id do not match.
_NAME = re.compile(
    r"(?:(?:api|access|secret|private|license|signing|encryption|subscription|master)_?key"
    r"|password|passwd|passphrase|(?:^|_)(?:pwd|token|jwt|cookie)|secret|authorization"
    r"|(?:access|auth|refresh|api)token|credentials?)$"
)
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:(?:page|next|continuation|pagination|cursor|sync|resume|idempotency|stop|eos|bos"
    r"|pad|start|end|first|last|max|per)_token|(?:has|is|use|needs|requires)_.*)$"
)
_PLACEHOLDER = re.compile(r"[*x•.]*|[<\[{$].*[>\]}]|true|false|none|null|redacted", re.IGNORECASE)
_VALUE = re.compile(
    r"\b(?:sk-|tvly-|lsv2_|gh[pousr]_|github_pat_|xox[abp]-|[sr]k_live_|AIza)[\w-]{16,}"
    r"|\bAKIA[0-9A-Z]{16}\b|\beyJ[\w-]{8,200}\.[\w-]{8,}\.[\w-]+|\bBearer [\w.~+/=-]{8,}"
    r"|(?<=://)[^\s:/@]{0,100}:(?!\*+@)[^\s/]{1,200}(?=@)|-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*",
    re.DOTALL,
)
_ASSIGNED = re.compile(
    r"((?:key|password|passwd|secret|token)\w{0,20}(?: provided)?\\?['\"]?\s?[=:]\s?\\?['\"]?)"
    r"[^\s'\"&,)]+",
    re.IGNORECASE,
)
_MAX_DEPTH = 4


def secrets_in(metadata: Mapping[Any, Any], depth: int = 0) -> Iterator[tuple[str, str]]:
    """(name, value) of each entry that holds a secret, going by either."""
    for key, value in metadata.items():
        if isinstance(value, Mapping) and depth < _MAX_DEPTH:
            yield from secrets_in(value, depth + 1)
        elif isinstance(value, str) and not _PLACEHOLDER.fullmatch(value):
            name = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", str(key)[-100:]).lower()
            if (_NAME.search(name) and not _HARMLESS_NAME.search(name)) or _VALUE.search(value):
                yield str(key), value


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    """The text with stars for the `known` secrets and for whatever looks like one."""
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, "***")
    return _ASSIGNED.sub(r"\1***", _VALUE.sub("***", text))
