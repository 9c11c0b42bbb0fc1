"""Asks PAM about one login. Standard input holds the service, the user and the password, with NULs between."""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

GRANTED, DENIED, BROKEN = 80, 81, 82

# From Linux-PAM's _pam_types.h.
PROMPT_ECHO_OFF = 1
BUF_ERR = 5
SILENT = 0x8000
DISALLOW_NULL_AUTHTOK = 1  # Without it, any password fits an account that has none.
REFUSALS = {6, 7, 8, 10, 11, 12, 13, 27}  # the codes that blame the password or the account


class Message(ctypes.Structure):
    _fields_ = (("style", c_int), ("text", c_char_p))


class Response(ctypes.Structure):
    _fields_ = (("text", c_void_p), ("code", c_int))


Converse = ctypes.CFUNCTYPE(c_int, c_int, POINTER(POINTER(Message)), POINTER(POINTER(Response)), c_void_p)


class Conversation(ctypes.Structure):
    _fields_ = (("converse", Converse), ("data", c_void_p))


def main() -> int:
    service, user, password = sys.stdin.buffer.read().split(b"\0")
    libc, pam = ctypes.CDLL(None), ctypes.CDLL("libpam.so.0", ctypes.RTLD_GLOBAL)
    libc.calloc.restype, libc.strdup.restype, pam.pam_strerror.restype = POINTER(Response), c_void_p, c_char_p

    def converse(count: int, messages: Any, result: Any, _: Any) -> int:
        responses = libc.calloc(c_size_t(count), c_size_t(ctypes.sizeof(Response)))  # PAM frees them.
        if not responses:
            return BUF_ERR
        for i in range(count):
            if messages[i].contents.style == PROMPT_ECHO_OFF:
                responses[i].text = libc.strdup(password)
        result[0] = responses
        return 0

    handle, conversation = c_void_p(), Conversation(Converse(converse), None)
    code = pam.pam_start(service, user, byref(conversation), byref(handle))
    for step in (pam.pam_authenticate, pam.pam_acct_mgmt):
        code = code or step(handle, SILENT | DISALLOW_NULL_AUTHTOK)
    reason = pam.pam_strerror(handle, code)
    pam.pam_end(handle, code)
    sys.stderr.buffer.write(b"\n" + reason)
    if code == 0:
        return GRANTED
    return DENIED if code in REFUSALS else BROKEN


if __name__ == "__main__":
    sys.exit(main())
