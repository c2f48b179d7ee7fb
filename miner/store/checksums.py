"""Checksums of files, and pickle files that start with a checksum so that damage is noticed."""

import pickle
from pathlib import Path
from typing import Any

import xxhash

from miner.drafts import replacing

_CHECKSUM_BYTES = 16


def checksums(path: Path, *ends: int) -> list[str]:
    """For each of the ascending `ends`, the checksum of the bytes before it, in one pass."""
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


def read_checksummed(path: Path) -> Any:
    """The value that `write_checksummed` stored, or None if the file is missing or damaged."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    expected, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return pickle.loads(data) if xxhash.xxh3_128_digest(data) == expected else None


def write_checksummed(path: Path, value: object) -> None:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with replacing(path) as draft:
        draft.write_bytes(xxhash.xxh3_128_digest(data) + data)
