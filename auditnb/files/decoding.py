"""Decode a byte stream to chunks of UTF-8."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from auditnb.errors import InputError

CHUNK_BYTES = 4 << 20
MAX_ROW_BYTES = 64 << 20
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """Read a whole text file, in any encoding that a table may have."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return b"".join(decode_to_utf8_chunks(file, encoding, str(path))).decode()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise make_encoding_error(str(path)) from error


def decode_to_utf8_chunks(stream: IO[bytes], encoding: str | None, name: str) -> Iterator[bytes]:
    """Yield chunks with arbitrary boundaries. The first non-ASCII one determines `encoding`."""
    decoder = None
    is_first_chunk = True
    try:
        while chunk := stream.read(CHUNK_BYTES):
            if encoding is None and (
                not chunk.isascii() or (is_first_chunk and b"\0" in chunk[:4])
            ):
                encoding = _detect_encoding(chunk, name)
            if encoding is not None and codecs.lookup(encoding).name != "utf-8":
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                chunk = decoder.decode(chunk).encode()
            yield chunk.removeprefix(codecs.BOM_UTF8) if is_first_chunk else chunk
            is_first_chunk = False
    except (LookupError, TypeError) as error:
        raise InputError(
            f'"{encoding}" is not an encoding. Set `encoding` to a name such as cp1251.'
        ) from error
    except UnicodeError as error:
        raise make_encoding_error(name) from error


def _detect_encoding(chunk: bytes, name: str) -> str:
    # charset-normalizer alone takes some valid UTF-8, and UTF-8 with one bad byte, for cp1252.
    text, consumed_bytes = codecs.utf_8_decode(chunk, "ignore", len(chunk) < CHUNK_BYTES)
    invalid_bytes = consumed_bytes - len(text.encode())
    is_utf8 = not invalid_bytes or invalid_bytes <= len(text) - len(text.encode("ascii", "ignore"))
    if is_utf8 and b"\0" not in chunk[:4] and chunk[:2] not in _UTF16_BOMS:
        return "utf-8"
    from charset_normalizer import from_bytes

    match = from_bytes(chunk, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise make_encoding_error(name)
    return match.encoding


def make_encoding_error(name: str) -> InputError:
    return InputError(
        f"{name} is not text in one encoding that can be recognised (UTF-8, UTF-16 or "
        "Windows-1252). Save it as UTF-8, or name its encoding with `encoding`."
    )


def check_row_size(size: int, name: str) -> None:
    if size > MAX_ROW_BYTES:
        raise InputError(
            f"{name} has a row of more than {MAX_ROW_BYTES >> 20} MB, which is the limit. "
            "A quote that is never closed is the usual cause."
        )
