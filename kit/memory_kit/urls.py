"""Database URLs, kept from showing their passwords."""

import re
from urllib.parse import unquote

# Up to the last "@", since people do type an "@" or a "/" in a password without escaping it.
_PASSWORD = re.compile(r"(://[^:/@]*:)(.*)(?=@)|([?&]password=)([^&]*)", re.DOTALL)


class SecretUrl(str):
    """An ordinary string to a database client. A notebook shows it with the password hidden."""

    def __repr__(self) -> str:
        return repr(masked(self))


class HiddenUrl(SecretUrl):
    """Hides the password from `print` and `str` too. `+` and f-strings extend the whole URL.

    It suits only a client that reads the string as it is, and never calls `str()` on it.
    """

    def __str__(self) -> str:
        return masked(self)

    def __format__(self, spec: str) -> str:
        return format(self[:], spec)

    def __add__(self, more: str) -> "HiddenUrl":
        return HiddenUrl(super().__add__(more))

    def __reduce__(self) -> tuple[type["HiddenUrl"], tuple[str]]:
        return HiddenUrl, (self[:],)


def masked(url: str) -> str:
    """The URL with stars for its password."""
    return _PASSWORD.sub(lambda match: f"{match[1] or match[3]}***", url[:])


def without_password(text: str, url: str) -> str:
    """`text`, such as a driver's error, with the password of `url` hidden."""
    secrets = {secret for match in _PASSWORD.finditer(url) if (secret := match[2] or match[4])}
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text
