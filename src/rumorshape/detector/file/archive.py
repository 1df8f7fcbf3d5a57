"""The detector file: a zip of a JSON manifest and MessagePack members, sealed with a SHA-256.

Members decode only into the classes of `layout`, so opening a file runs none of its content. The spreader
history is personal data, and is kept in a file of its own.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from rumorshape.detector.file.manifest import FORMAT, FORMAT_VERSION, Manifest, from_version_1
from rumorshape.errors import DetectorFileError
from rumorshape.features.pinned import unknown_family

#: The most bytes in a file, and in all of its members once unpacked.
MOST_BYTES = 2**31
_MANIFEST = "manifest.json"
_MOST_MANIFEST_BYTES = 2**22
_ZIP_SIGNATURE = b"PK\x03\x04"
# The seal is the zip's comment, which ends the file: the hexadecimal digest of all that comes before it.
_SEAL_BYTES = 64


class Archive:
    """A detector file in memory, so that replacing it on disk cannot disturb a running process."""

    def __init__(self, data: bytes, name: str) -> None:
        """Check the seal and read the manifest. `name` is what messages call the file."""
        self.data, self.name = data, name
        with self.decoding():
            zipped = zipfile.ZipFile(io.BytesIO(data))
            if _MANIFEST not in zipped.namelist():
                raise _not_a_detector(name)
            unpacked_bytes = sum(member.file_size for member in zipped.infolist())
            if unpacked_bytes > MOST_BYTES or zipped.getinfo(_MANIFEST).file_size > _MOST_MANIFEST_BYTES:
                raise _too_large(name)
            fields = msgspec.json.decode(self.unpack(_MANIFEST), type=dict[str, Any])
            self._check_format(fields)
            if _digest(data) != data[-_SEAL_BYTES:]:
                raise ValueError("its checksum does not match")
            if fields["format_version"] == 1:
                fields = from_version_1(fields)
            self.manifest = msgspec.convert(fields, Manifest)
            self.members = [member for member in zipped.namelist() if member != _MANIFEST]
        if family := unknown_family(self.manifest.families):
            raise DetectorFileError(
                f"The detector {name} is from a newer release: it needs version "
                f"{self.manifest.families[family].version} of the {family!r} features. Upgrade rumorshape."
            )

    @classmethod
    def open(cls, path: Path) -> "Archive":
        try:
            with path.open("rb") as file:
                if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
                    raise _not_a_detector(str(path))
                if path.stat().st_size > MOST_BYTES:
                    raise _too_large(str(path))
                return cls(_ZIP_SIGNATURE + file.read(), str(path))
        except OSError as error:
            raise DetectorFileError(
                f"Cannot open the detector {path}: {error.strerror}. Check the path."
            ) from None

    @classmethod
    def pack(cls, manifest: Manifest, members: Mapping[str, bytes]) -> "Archive":
        """The same content gives the same bytes: no member carries a date."""
        contents = {_MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **members}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as file:
            file.comment = bytes(_SEAL_BYTES)  # room for the seal
            for name, content in contents.items():
                file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        data = buffer.getvalue()
        return cls(data[:-_SEAL_BYTES] + _digest(data), manifest.name)

    @property
    def seal(self) -> str:
        return self.data[-_SEAL_BYTES:].decode()

    def repacked(self, changes: Mapping[str, bytes | None], **fields: object) -> "Archive":
        """A copy with some members replaced, or removed by None, and some fields of the manifest changed."""
        with self.decoding():
            members = {name: self.unpack(name) for name in self.members} | dict(changes)
        kept = {name: content for name, content in members.items() if content is not None}
        return self.pack(msgspec.structs.replace(self.manifest, **fields), kept)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Report whatever zipfile, msgspec or a model's own check rejects as damage to this file."""
        try:
            yield
        except (
            ValueError,
            KeyError,
            TypeError,
            OSError,
            EOFError,
            OverflowError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
            msgspec.MsgspecError,
        ) as error:
            raise DetectorFileError(
                f"The detector {self.name} is damaged or cut short ({error}). Copy or train it again."
            ) from None

    def unpack(self, name: str) -> bytes:
        """One member's bytes. Call it within `decoding`."""
        zipped = zipfile.ZipFile(io.BytesIO(self.data))
        member = zipped.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} has an unknown compression")
        with zipped.open(member) as content:
            return content.read(member.file_size)

    def _check_format(self, fields: dict[str, Any]) -> None:
        if fields.get("format") != FORMAT:
            raise _not_a_detector(self.name)
        version = msgspec.convert(fields["format_version"], int)
        if version > FORMAT_VERSION:
            raise DetectorFileError(
                f"The detector {self.name} is from a newer release: its format is version {version}, "
                f"and this release reads up to {FORMAT_VERSION}. Upgrade rumorshape."
            )


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(memoryview(data)[:-_SEAL_BYTES]).hexdigest().encode()


def _not_a_detector(name: str) -> DetectorFileError:
    return DetectorFileError(f"{name} is not a detector. Give a file from `rumorshape train`.")


def _too_large(name: str) -> DetectorFileError:
    return DetectorFileError(
        f"The detector {name} is past the limit of {MOST_BYTES >> 30} GB, packed or unpacked. "
        "Check that it is the right file."
    )
