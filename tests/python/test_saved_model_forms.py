"""SavedModels in rarer forms: in chunks, with a compressed index, and with a bad signature."""

import ctypes
import ctypes.util
import struct

import numpy as np
import pytest
from oracles import save, trace

BLOCK, BLOCK_HEADER = 1 << 16, 24
WEIGHTS = np.random.default_rng(0).normal(size=[40000]).astype(np.float32)


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def compressed(data, kind):
    """With the libraries that the executable links: Snappy for b"s", and Brotli for b"b"."""
    size = ctypes.c_size_t(2 * len(data) + 64)
    out, given = ctypes.create_string_buffer(size.value), ctypes.c_size_t(len(data))
    if kind == b"s":
        snappy = ctypes.CDLL(ctypes.util.find_library("snappy"))
        assert snappy.snappy_compress(data, given, out, ctypes.byref(size)) == 0
    else:
        brotli = ctypes.CDLL(ctypes.util.find_library("brotlienc"))
        assert brotli.BrotliEncoderCompress(1, 22, 0, given, data, ctypes.byref(size), out)
    return out.raw[: size.value]


class Records:
    """Writes a Riegeli file, without its hashes."""

    def __init__(self, kind):
        self.kind = kind
        self.content = bytearray(bytes.fromhex("83af70d10d884a3f").ljust(BLOCK_HEADER, b"\0"))
        self.chunk(b"s", 0, b"")

    def chunk(self, kind, count, data):
        rest = struct.pack("<3QcI3xQ", 0, len(data), 0, kind, count, 0) + data
        while rest:
            self.content += bytes(0 if len(self.content) % BLOCK else BLOCK_HEADER)
            room = BLOCK - len(self.content) % BLOCK
            self.content += rest[:room]
            rest = rest[room:]

    def add(self, *records):
        """Returns their positions."""
        parts = [b"".join(varint(len(record)) for record in records), b"".join(records)]
        if self.kind != b"\0":
            parts = [varint(len(part)) + compressed(part, self.kind) for part in parts]
        start = len(self.content)
        self.chunk(b"r", len(records), self.kind + varint(len(parts[0])) + b"".join(parts))
        return range(start, start + len(records))


def path_to(chunk, *steps):
    """A ChunkedField. A step is a field's number, a list with an index, or a map's key."""
    tags = [
        field(1, step)
        if isinstance(step, int)
        else field(3, step[0])
        if isinstance(step, list)
        else field(2, field(1, step))
        for step in steps
    ]
    return field(2, b"".join(field(1, tag) for tag in tags) + field(3, field(1, chunk)))


def split_into_chunks(folder, kind):
    """As TensorFlow splits: a large constant's bytes, the later nodes, and the library."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    model = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    graph = model.meta_graphs[0].graph_def
    index, node = max(enumerate(graph.node), key=lambda item: item[1].ByteSize())
    weights, node.attr["value"].tensor.tensor_content = (
        node.attr["value"].tensor.tensor_content,
        b"",
    )
    assert weights == WEIGHTS.tobytes()
    later = type(graph)(node=graph.node[index:]).SerializeToString()
    library = graph.library.SerializeToString()
    del graph.node[index:]
    graph.ClearField("library")

    records = Records(kind)
    positions = [
        *records.add(model.SerializeToString(), later),
        *records.add(weights),
        *records.add(library),
    ]
    infos = b"".join(
        field(2, field(1, 2 if i == 2 else 1) + field(3, at)) for i, at in enumerate(positions)
    )
    to_graph = [2, [0], 2]
    tree = (
        field(1, 0)
        + path_to(2, *to_graph, 1, [index], 5, b"value", 8, 4)
        + path_to(1, *to_graph)
        + path_to(3, *to_graph, 2)
    )
    records.add(infos + field(3, tree))
    (folder / "saved_model.pb").unlink()
    (folder / "saved_model.cpb").write_bytes(records.content)


@pytest.fixture
def model(tf, tmp_path):
    scale, weights = tf.Variable(3.0), tf.constant(WEIGHTS)
    return save(
        tmp_path / "m", trace(lambda x: {"y": x * scale * weights}, x=([], tf.float32)), [scale]
    )


@pytest.mark.parametrize("kind", [b"\0", b"b", b"s"])
def test_a_graph_in_chunks(trestle, model, kind):
    split_into_chunks(model, kind)
    np.testing.assert_array_equal(trestle.run(model, {"x": 2.0})["y"], 6 * WEIGHTS)
    content = (model / "saved_model.cpb").read_bytes()
    (model / "saved_model.cpb").write_bytes(content[:-9])
    assert "truncated or damaged" in trestle.refuses("run", model)


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def test_an_index_compressed_with_snappy(trestle, tf, model):
    path = model / "variables/variables.index"
    plain = path.read_bytes()
    size = next(n for n in range(len(plain)) if plain[n + 1 : n + 5] == masked_crc(plain[: n + 1]))
    content, handles, restarts = b"", [], struct.pack("<2I", 0, 1)
    for role in ("data", "meta", "index"):
        entries = (
            b"\0\1" + varint(len(handles[0])) + b"\xff" + handles[0] if role == "index" else b""
        )
        block = compressed(plain[:size] if role == "data" else entries + restarts, b"s")
        handles.append(varint(len(content)) + varint(len(block)))
        content += block + b"\1" + masked_crc(block + b"\1")
    path.write_bytes(content + b"".join(handles[1:]).ljust(40, b"\0") + plain[-8:])
    expected = tf.saved_model.load(str(model)).signatures["serving_default"](x=tf.constant(2.0))[
        "y"
    ]
    np.testing.assert_array_equal(trestle.run(model, {"x": 2.0})["y"], expected)


def test_a_bad_signature_does_not_block_the_others(trestle, python, tf, tmp_path):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    total = tf.Variable(10)
    add = trace(lambda n: {"total": total.assign_add(n)}, n=([], tf.int32))
    read = trace(lambda n: {"total": total * n}, n=([], tf.int32))
    folder = save(tmp_path / "m", {"add": add, "bad": read, "read": read}, [total])
    proto = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    proto.meta_graphs[0].signature_def["bad"].outputs["total"].name = "nowhere:0"
    (folder / "saved_model.pb").write_bytes(proto.SerializeToString())
    printed = python(f"""
        import trestle
        signatures = trestle.load({str(folder)!r}).signatures
        print(sorted(signatures), signatures["add"](n=1)["total"], signatures["read"](n=2)["total"])
        try:
            signatures["bad"](n=2)
        except trestle.Error as error:
            print(error)
    """)
    assert printed.startswith("['add', 'bad', 'read'] 11 22\n")
    assert "signature 'bad'" in printed and "nowhere" in printed
    assert "signature 'bad'" in trestle.refuses("convert", folder, "-o", tmp_path / "m.mlir")
