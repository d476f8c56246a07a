"""Stands in for `pwd`.

Clients look for their settings in the home folder. They expect a missing file, but no missing user.
"""

from typing import NamedTuple


class struct_passwd(NamedTuple):
    pw_name: str
    pw_passwd: str
    pw_uid: int
    pw_gid: int
    pw_gecos: str
    pw_dir: str
    pw_shell: str


NOBODY = struct_passwd("nobody", "x", 65534, 65534, "nobody", "/nonexistent", "/usr/sbin/nologin")


def getpwall() -> list[struct_passwd]:
    return [NOBODY]


def getpwnam(name: str) -> struct_passwd:
    return {NOBODY.pw_name: NOBODY}[name]


def getpwuid(uid: int) -> struct_passwd:
    return {NOBODY.pw_uid: NOBODY}[uid]
