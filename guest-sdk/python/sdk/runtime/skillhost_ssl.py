"""Stands in for `_ssl`, so that the standard `ssl` module loads and contexts can be set up.

The gate does all TLS, so a context's settings have no effect, and nothing can be encrypted here.
The numbers are OpenSSL's.
"""

import os
from typing import Any, NoReturn, Self

# urllib3 refuses to load with an OpenSSL older than 1.1.1, and warns of any other library.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: the host does TLS)"
OPENSSL_VERSION_INFO = _OPENSSL_API_VERSION = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
_DEFAULT_CIPHERS = "DEFAULT"

HAS_ALPN = HAS_ECDH = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_NPN = HAS_PHA = HAS_PSK = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = False

CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = range(3)
ENCODING_PEM, ENCODING_DER = 1, 2
HOSTFLAG_NEVER_CHECK_SUBJECT = 0x20
PROTOCOL_TLS, PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2 = range(2, 6)
PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 16, 17
PROTO_MINIMUM_SUPPORTED, PROTO_MAXIMUM_SUPPORTED = -2, -1
PROTO_SSLv3, PROTO_TLSv1, PROTO_TLSv1_1, PROTO_TLSv1_2, PROTO_TLSv1_3 = range(0x300, 0x305)

OP_NO_SSLv2 = OP_SINGLE_DH_USE = OP_SINGLE_ECDH_USE = 0
OP_LEGACY_SERVER_CONNECT = 1 << 2
OP_IGNORE_UNEXPECTED_EOF = 1 << 7
OP_NO_TICKET = 1 << 14
OP_NO_COMPRESSION = 1 << 17
OP_CIPHER_SERVER_PREFERENCE = 1 << 22
OP_NO_SSLv3, OP_NO_TLSv1, OP_NO_TLSv1_2, OP_NO_TLSv1_1, OP_NO_TLSv1_3, OP_NO_RENEGOTIATION = (
    1 << bit for bit in range(25, 31)
)
OP_ALL = 0x80000050

VERIFY_DEFAULT = 0
VERIFY_CRL_CHECK_LEAF, VERIFY_CRL_CHECK_CHAIN = 0x4, 0xC
VERIFY_X509_STRICT, VERIFY_ALLOW_PROXY_CERTS = 0x20, 0x40
VERIFY_X509_TRUSTED_FIRST, VERIFY_X509_PARTIAL_CHAIN = 0x8000, 0x80000

ALERT_DESCRIPTION_HANDSHAKE_FAILURE, ALERT_DESCRIPTION_INTERNAL_ERROR = 40, 80
SSL_ERROR_SSL, SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE = 1, 2, 3
SSL_ERROR_SYSCALL, SSL_ERROR_ZERO_RETURN, SSL_ERROR_EOF = 5, 6, 8


class SSLError(OSError): ...


class SSLCertVerificationError(SSLError, ValueError): ...


class SSLEOFError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLZeroReturnError(SSLError): ...


class MemoryBIO: ...


class SSLSession: ...


def _ignore(*_arguments: object, **_options: object) -> None:
    pass


def _no_tls(*_arguments: object, **_options: object) -> NoReturn:
    raise SSLError("a skill cannot do TLS itself; use httpx, requests or urllib")


def _setting(name: str, default: object) -> property:
    """`ssl.SSLContext` wraps these descriptors in its own."""
    return property(
        lambda self: vars(self).get(name, default),
        lambda self, value: vars(self).update({name: value}),
    )


class _SSLContext:
    protocol = _setting("protocol", PROTOCOL_TLS)
    options = _setting("options", OP_ALL)
    verify_mode = _setting("verify_mode", CERT_NONE)
    verify_flags = _setting("verify_flags", VERIFY_X509_TRUSTED_FIRST)
    minimum_version = _setting("minimum_version", PROTO_TLSv1_2)
    maximum_version = _setting("maximum_version", PROTO_MAXIMUM_SUPPORTED)
    check_hostname = post_handshake_auth = False
    _host_flags = 0

    def __new__(cls, protocol: int) -> Self:
        self = super().__new__(cls)
        vars(self)["protocol"] = protocol
        if protocol == PROTOCOL_TLS_CLIENT:
            vars(self).update(verify_mode=CERT_REQUIRED, check_hostname=True)
        return self

    load_cert_chain = load_verify_locations = set_default_verify_paths = _ignore
    set_ciphers = set_ecdh_curve = _set_alpn_protocols = _ignore
    _wrap_socket = _wrap_bio = _no_tls


def txt2obj(oid: str, name: bool = False) -> tuple[Any, ...]:
    """`ssl.Purpose` looks up these two."""
    return {
        "1.3.6.1.5.5.7.3.1": (129, "serverAuth", "TLS Web Server Authentication", oid),
        "1.3.6.1.5.5.7.3.2": (130, "clientAuth", "TLS Web Client Authentication", oid),
    }[oid]


def get_default_verify_paths() -> tuple[str, str, str, str]:
    return "SSL_CERT_FILE", "", "SSL_CERT_DIR", ""


def RAND_status() -> bool:
    return True


RAND_bytes = os.urandom
RAND_add = _ignore
nid2obj = _no_tls
