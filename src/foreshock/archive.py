"""The stored form of model files and checkpoints: versioned arrays plus JSON, never pickles.

An archive is a zip file. ``manifest.json`` holds the format's name, its version and a tree of
JSON values, in which ``{"$array": "0.npy"}`` stands for a member in numpy's own format. Zip's
checksums reveal damage, and under one release of Python equal trees give equal bytes.
"""

import hashlib
import io
import json
import zipfile
import zlib
from typing import Any

import numpy as np

from foreshock.errors import StoredDataError

type Tree = dict[str, Any]
"""Nested dicts and lists whose leaves are JSON values or numeric arrays."""

MAX_UNPACKED_BYTES = 8 * 2**30
_MANIFEST = "manifest.json"
_ARRAY = "$array"


def pack(tree: Tree, *, kind: str, version: int, compress: bool = False) -> bytes:
    """
    >>> stored = pack({"weights": np.arange(3)}, kind="example", version=1)
    >>> unpack(stored, kind="example", version=1, source="memory")
    {'weights': array([0, 1, 2])}
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def member(name: str) -> zipfile.ZipInfo:
            info = zipfile.ZipInfo(name)
            info.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            return info

        def store(leaf: object) -> object:
            if isinstance(leaf, np.generic):
                return leaf.item()
            name = f"{len(archive.filelist)}.npy"
            with archive.open(member(name), "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(leaf), allow_pickle=False)
            return {_ARRAY: name}

        manifest = json.dumps({"kind": kind, "version": version, "tree": tree}, default=store)
        archive.writestr(member(_MANIFEST), manifest)
    return buffer.getvalue()


def unpack(stored: bytes, *, kind: str, version: int, source: str) -> Tree:
    """The tree in an archive of this kind and version. ``source`` names it in errors."""
    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            if sum(info.file_size for info in archive.filelist) > MAX_UNPACKED_BYTES:
                raise StoredDataError(f"{source} unpacks to more than the limit of 8 GiB")

            def load(node: Tree) -> object:
                if node.keys() != {_ARRAY} or not isinstance(node[_ARRAY], str):
                    return node
                with archive.open(node[_ARRAY]) as stream:
                    return np.lib.format.read_array(stream, allow_pickle=False)

            manifest = json.loads(archive.read(_MANIFEST), object_hook=load)
            found_kind, found_version = manifest["kind"], manifest["version"]
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise StoredDataError(f"{source} is damaged, or is not a {kind} file: {error}") from error
    if found_kind != kind:
        raise StoredDataError(f"{source} is a {found_kind} file, not a {kind} file")
    if found_version != version:
        raise StoredDataError(
            f"{source} has {kind} format {found_version} and this release reads {version}; "
            "upgrade Foreshock"
        )
    return manifest["tree"]


def fingerprint(stored: bytes) -> str:
    """A short name for these exact bytes, used as a model's version."""
    return hashlib.sha256(stored).hexdigest()[:12]
