"""Writes the generated files of the clients, or checks that they are up to date."""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from . import document
from .model import Api
from .text import NOTICE

_HERE = Path(__file__).parent
_LANGUAGES = sorted(path.stem.removeprefix("emit_") for path in _HERE.glob("emit_*.py"))
_BUILD_DIRECTORIES = {"target", "node_modules", "dist", "build", "__pycache__"}


def _generated_files(root: Path) -> Iterator[Path]:
    for directory, children, names in os.walk(root):
        children[:] = (it for it in children if it not in _BUILD_DIRECTORIES and it[0] != ".")
        for path in (Path(directory, name) for name in names):
            with path.open("rb") as file:
                if NOTICE.encode() in file.readline(200):
                    yield path


def _changes(api: Api, language: str, root: Path) -> dict[Path, bytes | None]:
    """What each stale file should hold; `None` if it should not exist."""
    files = importlib.import_module(f".emit_{language}", __package__).emit(api)
    wanted: dict[Path, bytes | None] = dict.fromkeys(_generated_files(root))
    wanted |= {root / name: text.encode() for name, text in files.items()}
    return {
        path: content
        for path, content in wanted.items()
        if not path.exists() or path.read_bytes() != content
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m clients.generator", description=__doc__)
    parser.add_argument("document", type=argparse.FileType("rb"), help="OpenAPI, or - for stdin")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    parser.add_argument("--only", choices=_LANGUAGES, help="just this language")
    parser.add_argument("--into", type=Path, default=_HERE.parent, help="in place of clients/")
    options = parser.parse_args()

    api = document.read(json.load(options.document))
    changes: dict[Path, bytes | None] = {}
    for language in [options.only] if options.only else _LANGUAGES:
        changes |= _changes(api, language, options.into / language)
    if options.check and changes:
        stale = "".join(f"\n  {path}" for path in changes)
        sys.exit(f"These files do not match the API. Run `make clients`.{stale}")
    for path, content in changes.items():
        print("removed" if content is None else "wrote", path)
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


if __name__ == "__main__":
    main()
