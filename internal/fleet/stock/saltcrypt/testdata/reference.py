"""Does each operation again with OpenSSL: reference.py KEY_FILE HASH.

It reads a JSON object of base64 values that the Go test made, and prints one with what it found in
them and with its own, for the Go test to judge.
"""

import base64
import ctypes.util
import hmac
import json
import os
import sys
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.padding import MGF1, OAEP, PKCS1v15
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7


def seal(secret: bytes, plain: bytes) -> bytes:
    iv, padder = os.urandom(16), PKCS7(128).padder()
    encryptor = Cipher(algorithms.AES(secret[:24]), modes.CBC(iv)).encryptor()
    body: bytes = iv + encryptor.update(padder.update(plain) + padder.finalize()) + encryptor.finalize()
    return body + hmac.digest(secret[24:], body, "sha256")


def unseal(secret: bytes, sealed: bytes) -> bytes:
    if hmac.digest(secret[24:], sealed[:-32], "sha256") != sealed[-32:]:
        sys.exit("the MAC is wrong")
    unpadder = PKCS7(128).unpadder()
    decryptor = Cipher(algorithms.AES(secret[:24]), modes.CBC(sealed[:16])).decryptor()
    plain: bytes = unpadder.update(decryptor.update(sealed[16:-32]) + decryptor.finalize()) + unpadder.finalize()
    return plain


def sign_x931(pem: bytes, message: bytes) -> bytes:
    """Only OpenSSL's oldest interface pads a message that is not a digest."""
    x931_padding = 5
    libcrypto = ctypes.CDLL(ctypes.util.find_library("crypto"))
    libcrypto.d2i_RSAPrivateKey.restype = ctypes.c_void_p
    der = base64.b64decode(pem.split(b"-----")[2])
    rsa = ctypes.c_void_p(
        libcrypto.d2i_RSAPrivateKey(None, ctypes.byref(ctypes.c_char_p(der)), ctypes.c_long(len(der)))
    )
    signature = ctypes.create_string_buffer(libcrypto.RSA_size(rsa))
    libcrypto.RSA_private_encrypt(len(message), message, signature, rsa, x931_padding)
    return signature.raw


def main(key_file: str, hash_name: str) -> None:
    given = {name: base64.b64decode(value) for name, value in json.load(sys.stdin).items()}
    pem = Path(key_file).read_bytes()
    key = serialization.load_pem_private_key(pem, None)
    digest = getattr(hashes, hash_name)()
    oaep = OAEP(MGF1(digest), digest, None)
    key_text = key.decrypt(given["Wrapped"], oaep)
    secret = base64.b64decode(key_text)
    plain = unseal(secret, given["Sealed"])
    found = {
        "Plain": plain,
        "Sealed": seal(secret, plain),
        "Wrapped": key.public_key().encrypt(key_text, oaep),
        "Signature": key.sign(plain, PKCS1v15(), digest),
        "RawSignature": sign_x931(pem, plain),
    }
    json.dump({name: base64.b64encode(value).decode() for name, value in found.items()}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
