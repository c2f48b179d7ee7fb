"""Checksums of files, and values that come back from a file whole or not at all."""

import pickle
from pathlib import Path
from typing import Any

import xxhash

from miner.drafts import replacing

_SEAL_BYTES = 16


def checksums(path: Path, *ends: int) -> list[str]:
    """Of the bytes before each end, in one pass."""
    hasher, found = xxhash.xxh3_128(), []
    with path.open("rb", buffering=0) as file:
        buffer = memoryview(bytearray(min(ends[-1], 2**18)))
        for end in ends:
            while count := file.readinto(buffer[: end - file.tell()]):
                hasher.update(buffer[:count])
            found.append(hasher.hexdigest())
    return found


def checksum(path: Path) -> str:
    return checksums(path, path.stat().st_size)[0]


def read_sealed(path: Path) -> Any:
    """None if absent or damaged."""
    try:
        sealed = memoryview(path.read_bytes())
    except OSError:
        return None
    seal, data = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
    return pickle.loads(data) if xxhash.xxh3_128_digest(data) == seal else None


def write_sealed(path: Path, value: object) -> None:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with replacing(path) as draft:
        draft.write_bytes(xxhash.xxh3_128_digest(data) + data)
