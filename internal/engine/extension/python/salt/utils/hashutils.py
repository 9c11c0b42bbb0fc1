"""Digests and base64."""

import base64
import hashlib
from typing import Any

from salt.utils.stringutils import to_bytes


def md5_digest(text: Any) -> str:
    return hashlib.md5(to_bytes(text)).hexdigest()


def sha1_digest(text: Any) -> str:
    return hashlib.sha1(to_bytes(text)).hexdigest()


def sha256_digest(text: Any) -> str:
    return hashlib.sha256(to_bytes(text)).hexdigest()


def sha512_digest(text: Any) -> str:
    return hashlib.sha512(to_bytes(text)).hexdigest()


def base64_b64encode(text: Any) -> str:
    return base64.b64encode(to_bytes(text)).decode()


def base64_b64decode(text: Any) -> Any:
    decoded = base64.b64decode(to_bytes(text))
    try:
        return decoded.decode()
    except UnicodeDecodeError:
        return decoded


def get_hash(path: str, form: str = "sha256", chunk_size: int = 65536) -> str:
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(chunk_size), b""):
            digest.update(chunk)
    return digest.hexdigest()
