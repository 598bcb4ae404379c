"""CRC-32 of what our files hold, taken from memory as it is written.

They cover values rather than a file's bytes, so that they still hold in a compressed copy.
"""

import json
import zlib
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import imagecodecs
import numpy as np

from ..core.threads import thread_count
from .chunks import FILTERS, deflated_chunks, write_chunks
from .sweep_datasets import COLUMNS, FRAME_DTYPE, reserve

CHECKSUM = "crc32"
"""The name of a column beside a sweep's frames, and elsewhere of an attribute."""
_CHUNK_BYTES = 2**17
_ENTRY_DTYPES = {"frames": FRAME_DTYPE} | {
    name: dtype for name, (_, dtype) in COLUMNS.items() if name not in ("done", CHECKSUM)
}


def checksum(values: Any, start: int = 0) -> int:
    """The same CRC-32 as zlib's, from libdeflate, which is several times as fast."""
    values = np.asarray(values)
    ordered = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    if not ordered.size:
        return start
    content: Any = ordered.reshape(-1).view(np.uint8).data
    return imagecodecs.deflate_crc32(content, start)


def frame_checksum(entries: Mapping[str, Any]) -> int:
    """CRC-32 of a frame and its entries, since a wrong angle is as bad as a wrong pixel."""
    total = 0
    for name, dtype in _ENTRY_DTYPES.items():
        total = checksum(np.asarray(entries[name], dtype), total)
    return total


def checksum_of_attributes(attributes: Mapping[str, Any]) -> int:
    values = {name: np.asarray(value).tolist() for name, value in attributes.items()}
    values.pop(CHECKSUM, None)
    return zlib.crc32(json.dumps(values, sort_keys=True, default=repr).encode())


def write_checked(file: Any, datasets: Mapping[str, Any], packed: Collection[str] = ()) -> None:
    """Write each dataset whole, with its checksum as an attribute. `packed` ones are compressed.

    `file` is one that `create_hdf` gave.
    """
    arrays = {name: np.asarray(values, order="C") for name, values in datasets.items()}
    plain = [name for name in arrays if name not in packed]
    with ThreadPoolExecutor(max(thread_count() - 1, 1), "stokeslab-checksum") as threads:
        try:
            sums = {name: threads.submit(checksum, values) for name, values in arrays.items()}
            # Writing is the longest task and cannot be shared, so it gets a head start.
            _write_plain(file, {name: arrays[name] for name in plain[:1]})
            chunks = {n: threads.submit(_packed, arrays[n]) for n in arrays if n in packed}
            _write_plain(file, {name: arrays[name] for name in plain[1:]})
            for name, made in chunks.items():
                values, (rows, parts) = arrays[name], made.result()
                layout = FILTERS | {"chunks": (rows, *values.shape[1:])}
                dataset = file.create_dataset(name, values.shape, values.dtype, **layout)
                write_chunks(dataset, (), parts)
            for name, summed in sums.items():
                file[name].attrs[CHECKSUM] = np.uint32(summed.result())
        finally:
            threads.shutdown(cancel_futures=True)


def _write_plain(file: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Large arrays go past h5py, whose one lock would keep all threads from all other files."""
    for name, values in arrays.items():
        if values.nbytes < _CHUNK_BYTES:
            file[name] = values
        else:
            file.stream.seek(reserve(file, name, values.shape, values.dtype))
            file.stream.write(values.data)


def _packed(values: np.ndarray) -> tuple[int, list[bytes]]:
    """The rows of each chunk, and the chunks. zlib-ng is the quickest on long runs."""
    rows = min(max(_CHUNK_BYTES // values[0].nbytes, 1), len(values))
    return rows, list(deflated_chunks(values, rows, imagecodecs.zlibng_encode))
