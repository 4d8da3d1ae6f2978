"""Reading NumPy's files without loading them, and writing files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import math
import os
import secrets
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

import twinfold as tw


def named_files(words: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for word in words:
        name, equals, path = word.partition("=")
        if not (equals and name.isidentifier() and path):
            raise ValueError(f"an input is NAME=FILE, not {word!r}")
        if name in files:
            raise ValueError(f"the name {name!r} is given twice")
        files[name] = path
    return files


def _map(file: IO[bytes]) -> np.ndarray[Any, Any]:
    start = file.read(len(npy.MAGIC_PREFIX))
    if start != npy.MAGIC_PREFIX:
        raise ValueError(
            "it is empty"
            if not start
            else "it is a pickle, which is never loaded"
            if start[0] == 0x80
            else "it is not a .npy or .npz file"
        )
    file.seek(0)
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        shape, is_fortran, dtype = (
            npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        )(file)
    except Exception as error:  # NumPy lets its parser's errors through.
        raise ValueError(f"its header is truncated or damaged ({error})") from None
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded")
    if dtype.newbyteorder("=") not in tw._core.dtypes:
        raise ValueError(
            f"it holds {dtype}, and Twinfold has only bools, integers and floats of up to 64 bits"
        )
    needed, present = math.prod(shape) * dtype.itemsize, os.fstat(file.fileno()).st_size - file.tell()
    if present < needed:
        raise ValueError(f"it is truncated: shape {shape} needs {needed} bytes, and it has {present}")
    if needed == 0:
        return np.empty(shape, dtype)
    return np.asarray(np.memmap(file, dtype, "r", file.tell(), shape, "F" if is_fortran else "C"))


def _map_member(file: IO[bytes], member: str, name: str) -> np.ndarray[Any, Any]:
    with zipfile.ZipFile(file) as archive, tempfile.TemporaryFile() as unpacked:
        members = {each.removesuffix(".npy"): each for each in archive.namelist()}
        member = member or (next(iter(members)) if len(members) == 1 else name)
        if member not in members:
            raise ValueError(f"it has no member {member!r}; add one of {sorted(members)} after a colon")
        shutil.copyfileobj(archive.open(members[member]), unpacked)
        unpacked.seek(0)
        return _map(unpacked)


def read(name: str, source: str) -> np.ndarray[Any, Any]:
    """The array in FILE or FILE:MEMBER. An archive's member defaults to its only one, or else to `name`."""
    path, member = (source, "") if os.path.exists(source) or ":" not in source else source.rsplit(":", 1)
    try:
        with open(os.path.expanduser(path), "rb") as file:
            is_archive = file.read(2) == b"PK"
            file.seek(0)
            if member and not is_archive:
                raise ValueError("it is not a .npz file, and so has no members")
            return _map_member(file, member, name) if is_archive else _map(file)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: the archive is truncated or damaged ({error})") from None
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


@contextlib.contextmanager
def replacing(name: str) -> Iterator[IO[bytes]]:
    """A new file, which takes the name only if the block completes."""
    path = Path(name).resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"{name}: it is not a regular file")
    partial = path.with_name(f".twinfold-{secrets.token_hex(8)}")
    try:
        with open(partial, "x+b") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ValueError(f"{name}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def new_array(file: IO[bytes], shape: tuple[int, ...], dtype: Any, is_fortran: bool) -> np.ndarray[Any, Any]:
    """Makes an empty file a .npy file, and maps its elements."""
    npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": is_fortran, "shape": shape})
    file.flush()
    if math.prod(shape) == 0:
        return np.empty(shape, dtype)
    # A full disk is then an error here, and not a signal later.
    os.posix_fallocate(file.fileno(), file.tell(), math.prod(shape) * dtype.itemsize)
    return np.asarray(np.memmap(file, dtype, "r+", file.tell(), shape, "F" if is_fortran else "C"))
