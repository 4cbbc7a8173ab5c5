"""The model file: settings and counts, with no code. docs/naive-bayes.md has the format."""

import hashlib
import re
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta, Struct

from auditnb.arrow import convert
from auditnb.bayes.counting import get_variant_class
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Label, merge_classes
from auditnb.bayes.limits import MAX_CLASSES, MAX_MODEL_BYTES
from auditnb.bayes.settings import Settings
from auditnb.bayes.variant import StoredArrays, require_valid
from auditnb.errors import ModelError

VERSION = 2
_FIRST_LINE = re.compile(rb"auditnb model (\d{1,9})\r?\n")
_Size = Annotated[int, Meta(ge=1)]


class _Header(Struct, forbid_unknown_fields=True):
    settings: Settings
    classes: Annotated[tuple[Label, ...], Meta(min_length=1, max_length=MAX_CLASSES)]
    documents: list[Annotated[float, Meta(gt=0, lt=1e200)]]
    features: _Size
    name_bytes: Annotated[int, Meta(ge=0)]
    columns: dict[str, str] = {}

    @property
    def row_count(self) -> int:
        return len(self.documents) * get_variant_class(self.settings).stored_matrix_count

    @property
    def unpacked_bytes(self) -> int:
        return self.features * (8 * self.row_count + 4) + self.name_bytes


def encode_model(model: FittedModel) -> bytes:
    names, documents, values = model.variant.pack_arrays()
    offsets, name_data = convert.get_string_buffers(names)
    header = _Header(
        model.settings,
        model.statistics.classes,
        documents.tolist(),
        len(names),
        len(name_data),
        model.training_columns,
    )
    arrays = [np.ascontiguousarray(values, "<f8").data, np.diff(offsets).astype("<u4").data]
    packed = pa.Codec("zstd", 1).compress(b"".join([*arrays, name_data]), asbytes=True)
    content = b"%s\n%s" % (msgspec.json.encode(header), packed)
    checksum = hashlib.sha256(content).hexdigest().encode()
    return b"auditnb model %d\n%s\n%s" % (VERSION, checksum, content)


def read_model(path: Path) -> tuple[FittedModel, str]:
    """Return the model that `path` holds, and the file's checksum."""
    if not path.is_file():
        raise ModelError(f"There is no model file {path}. Make one with auditnb train.")
    with path.open("rb") as file:
        version_match = _FIRST_LINE.fullmatch(file.readline(40))
        if not version_match:
            raise ModelError(f"{path.name} is not an auditnb model. Make one with auditnb train.")
        if int(version_match[1]) > VERSION:
            raise ModelError(
                f"{path.name} has format {int(version_match[1])}, from a newer auditnb. This "
                f"one reads up to {VERSION}: upgrade it."
            )
        _check_size(path, path.stat().st_size)
        checksum, content = file.readline(65).strip(), file.read()
    try:
        require_valid(int(version_match[1]) >= 1, "its format is unknown")
        require_valid(
            checksum == hashlib.sha256(content).hexdigest().encode(), "its checksum is wrong"
        )
        line, _, packed = content.partition(b"\n")
        header = msgspec.json.decode(line, type=_Header)
        _check_size(path, header.unpacked_bytes)
        body = pa.decompress(packed, header.unpacked_bytes, "zstd")
        return _unpack_model(header, body), checksum.decode()
    except (ValueError, OSError, RecursionError, msgspec.MsgspecError, pa.ArrowException) as error:
        raise ModelError(
            f"{path.name} is damaged: {error}. Copy it again, or train it again."
        ) from None


def get_checksum(encoded: bytes) -> str:
    return encoded.split(b"\n", 2)[1].decode()


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise ModelError(
            f"{path.name} exceeds the limit of {MAX_MODEL_BYTES // 10**9} GB for an unpacked model."
        )


def _unpack_model(header: _Header, body: pa.Buffer) -> FittedModel:
    classes, documents = header.classes, np.array(header.documents)
    require_valid(merge_classes([classes])[0] == classes, "its classes are not sorted")
    values = np.frombuffer(body, "<f8", header.row_count * header.features).reshape(
        header.row_count, -1
    )
    lengths = np.frombuffer(body, "<u4", header.features, values.nbytes)
    require_valid(
        lengths.sum() == header.name_bytes and lengths.min() > 0,
        "its name lengths do not sum to name_bytes",
    )
    names = convert.strings_from_bytes(
        convert.compute_offsets(lengths), body[values.nbytes + lengths.nbytes :]
    )
    names.validate(full=True)
    require_valid(-1e250 < values.min() <= values.max() < 1e250, "a count is not a finite number")
    require_valid(values[-len(documents) :].min() >= 0, "a count is negative")
    arrays = StoredArrays(names, documents, values)
    statistics = get_variant_class(header.settings).unpack_arrays(classes, arrays)
    return FittedModel(header.settings, statistics, header.columns)
