"""Writes small images in each variant of each format."""

import io
import struct
import zlib

import numpy as np
from differential import SEED
from PIL import Image

RNG = np.random.default_rng(SEED)
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
PNG_DEPTHS = {0: [1, 2, 4, 8, 16], 2: [8, 16], 3: [1, 4, 8], 4: [8, 16], 6: [8, 16]}
# The first row and column of each pass of an interlaced file, and their steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def pixels(height=37, width=53, channels=3):
    ramp = np.add.outer(np.arange(height) * 3, np.arange(width) * 2)[..., None]
    return (ramp + RNG.integers(0, 90, [height, width, channels])).astype(np.uint8)


def saved(kind, mode="RGB", array=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels() if array is None else array).convert(mode).save(file, kind, **options)
    return file.getvalue()


def png_chunk(name, content):
    return (
        struct.pack(">I", len(content))
        + name
        + content
        + struct.pack(">I", zlib.crc32(name + content))
    )


def png_file(height, width, depth, kind, is_interlaced, chunks, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, is_interlaced)
    chunks = {b"IHDR": header, **chunks, b"IDAT": zlib.compress(rows), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*item) for item in chunks.items())


def png(kind, depth, is_transparent=False, is_interlaced=False):
    samples = RNG.integers(0, 1 << depth, [9, 11, PNG_CHANNELS[kind]])
    rows = b""
    for top, left, down, across in ADAM7 if is_interlaced else [(0, 0, 1, 1)]:
        for row in samples[top::down, left::across]:
            bits = row.reshape(-1, 1) >> np.arange(depth)[::-1] & 1
            rows += b"\0" + np.packbits(bits).tobytes()
    chunks = {b"gAMA": struct.pack(">I", 45455)} if is_interlaced else {}
    if kind == 3:
        chunks[b"PLTE"] = RNG.bytes(3 << depth)
    if is_transparent:
        chunks[b"tRNS"] = RNG.bytes(2) if kind == 3 else samples[0, 0].astype(">u2").tobytes()
    return png_file(9, 11, depth, kind, is_interlaced, chunks, rows)


def animation(kind="GIF", **options):
    """Later frames change a part of the image, so a GIF stores only that part."""
    frames = [pixels() // 64 * 64]
    for at in (3, 20):
        frames.append(frames[-1].copy())
        frames[-1][at : at + 9, at : at + 20 : 3] = 255
    more = [Image.fromarray(frame) for frame in frames[1:]]
    return saved(kind, "RGB", frames[0], save_all=True, append_images=more, **options)
