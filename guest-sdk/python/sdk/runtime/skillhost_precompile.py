"""Prints the bytecode of the modules in /source, after a line that says where each one is.

It runs in the bare interpreter, at build time.
"""

import json
import marshal
import sys
import warnings
from importlib.util import MAGIC_NUMBER
from pathlib import Path

# An archive never changes, so an import need not compare the bytecode with the source.
HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def main() -> None:
    warnings.simplefilter("ignore")
    index, bytecode = [], bytearray()
    for file in Path("/source").rglob("*.py"):
        name, start = str(file.relative_to("/source")), len(bytecode)
        try:
            code = compile(file.read_bytes(), name, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError, IsADirectoryError):
            # If anything imports it, that reports the fault.
            continue
        bytecode += HEADER + marshal.dumps(code)
        index.append((name, sys.implementation.cache_tag, start, len(bytecode)))
    with open(1, "wb", closefd=False) as output:
        output.write(json.dumps(index).encode() + b"\n")
        output.write(bytecode)


if __name__ == "__main__":
    main()
