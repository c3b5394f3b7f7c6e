"""Model serialization: MessagePack, with each array in the `.npy` format. Nothing is pickled."""

import io
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from newsprism.core.files import atomic_write
from newsprism.errors import NewsprismError
from newsprism.models.format1 import upgrade_fields
from newsprism.models.model import Model

T = TypeVar("T")

ARRAY_EXTENSION_TYPE = 1


def save_struct(value: object, path: Path) -> None:
    """Write `value`, which may contain NumPy arrays, to `path` atomically."""
    with atomic_write(path) as file:
        file.write(msgspec.msgpack.encode(value, enc_hook=_encode_array))


def load_struct(path: Path, struct_type: type[T]) -> T:
    return _convert_fields(_read_fields(path), struct_type)


def load_model(path: Path) -> Model:
    try:
        return _convert_fields(upgrade_fields(_read_fields(path)), Model)
    except (FileNotFoundError, ValueError, EOFError, TypeError, KeyError) as error:
        raise NewsprismError(
            f"{path} is missing or corrupt; restore a version with `newsprism models rollback`"
        ) from error


def _read_fields(path: Path) -> Any:
    return msgspec.msgpack.decode(path.read_bytes(), ext_hook=_decode_array)


def _convert_fields(fields: Any, struct_type: type[T]) -> T:
    return msgspec.convert(fields, struct_type, dec_hook=lambda _, array: array)


def _encode_array(array: Any) -> msgspec.msgpack.Ext:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_EXTENSION_TYPE, buffer.getvalue())


def _decode_array(extension_type: int, content: memoryview) -> Any:
    return np.load(io.BytesIO(content), allow_pickle=False)
