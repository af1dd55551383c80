"""The messages and gRPC stubs of the collector's API, under the names that protoc gives them.

The message modules are built from a descriptor set. Those that protoc writes refuse any protobuf
older than their protoc, and an old Python has no new protobuf.
"""

from importlib.resources import files
from typing import Any

try:
    from google.protobuf import descriptor_pb2, descriptor_pool
    from google.protobuf.internal import builder
except ImportError as error:
    raise ImportError("frametap.v1 needs protobuf: pip install 'frametap[client]'") from error

_POOL = descriptor_pool.DescriptorPool()
_DESCRIPTORS = files(__name__).joinpath("descriptors.binpb").read_bytes()
for _file in descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTORS).file:
    _POOL.AddSerializedFile(_file.SerializeToString())


def _define(path: str, module: dict[str, Any]) -> None:
    file = module["DESCRIPTOR"] = _POOL.FindFileByName(path)
    builder.BuildMessageAndEnumDescriptors(file, module)
    builder.BuildTopDescriptorsAndMessages(file, module["__name__"], module)
