"""Remove the comments and docstrings from all the Python files under a folder.

    python shorten.py FOLDER

The build runs this under the browser's version of CPython, whose syntax the files have.
"""

import ast
import sys
from pathlib import Path

_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def shortened(source: bytes) -> bytes:
    """Source that does what this does under `python -OO`."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree).encode()


if __name__ == "__main__":
    for path in Path(sys.argv[1]).rglob("*.py"):
        path.write_bytes(shortened(path.read_bytes()))
