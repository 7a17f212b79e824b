"""The child process of a `python` step. It imports nothing of ours, so that it starts quickly."""

import base64
import os
import pickle
import pkgutil
import sys
from collections.abc import AsyncGenerator, Coroutine, Generator, Mapping
from pathlib import Path

ARGUMENTS = "LOADWATCH_ARGUMENTS"


def main() -> None:
    sys.path.insert(0, str(Path.cwd()))
    arguments = pickle.loads(base64.b64decode(os.environ.pop(ARGUMENTS)))
    result = pkgutil.resolve_name(sys.argv[1])(**arguments)
    if isinstance(result, Coroutine):
        import asyncio

        result = asyncio.run(result)
    if isinstance(result, Generator | AsyncGenerator):
        sys.exit("It is a generator, so calling it does no work. Name a plain function.")
    if isinstance(result, Mapping):
        print("\n::loadwatch", *(f"{name}={count}" for name, count in result.items()))


if __name__ == "__main__":
    main()
