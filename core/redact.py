"""Keeping the secrets in URLs out of everything that is printed or stored."""

import re

_USER = re.compile(r"(?<=://)[^\s]*@")
_QUERY = re.compile(r"((?:https?|rtsps?|rtmps?|srt)://[^\s?]*)\?[^\s'\"]*", re.IGNORECASE)
_PATH_PASSWORD = re.compile(r"(?i)((?:password|passwd|pwd)=)[^\s&_/]+")
_NETWORK = re.compile(r"(?:https?|rtsps?|rtmps?|srt|ftp|sftp|s3)://\S+", re.IGNORECASE)


def redact(text: str) -> str:
    """`text` with the user, password and query of each URL in it removed."""

    def clean(url: re.Match[str]) -> str:
        return _PATH_PASSWORD.sub(r"\1...", _QUERY.sub(r"\1", _without_user(url[0])))

    return _NETWORK.sub(clean, text)


def _without_user(url: str) -> str:
    # An @ after the host is part of the path, unless a colon shows that a password holds the slash.
    authority = url.partition("://")[2].partition("/")[0]
    has_user = "@" in authority or re.search(r":(?!\d+$)", authority.rpartition("]")[2])
    return _USER.sub("", url, count=1) if has_user else url
