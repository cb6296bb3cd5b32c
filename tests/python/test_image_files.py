"""Decoding and encoding images gives TensorFlow's pixels and bytes."""

import itertools
import struct

import numpy as np
import tensorflow as tf
from feeding import compare_cases, compare_refusals, refusal, run_cases
from image_files import PNG_DEPTHS, animation, pixels, png, png_file, saved
from tensorflow import raw_ops as raw

JPEGS = {
    "4:2:0": saved("JPEG"),
    "4:2:2": saved("JPEG", subsampling=1),
    "4:4:4": saved("JPEG", subsampling=0, quality=100),
    "progressive": saved("JPEG", progressive=True),
    "grey": saved("JPEG", "L"),
    "CMYK": saved("JPEG", "CMYK"),
}
JPEG = JPEGS["4:2:0"]


def decoding(op, file, **options):
    return lambda feed: op(contents=feed(file), **options)


def test_jpeg(trestle):
    variants = [{}, {"channels": 3, "dct_method": "INTEGER_ACCURATE"}, {"fancy_upscaling": False}]
    variants += [{"ratio": 2}, {"ratio": 8}]
    cases = {}
    for name, file in JPEGS.items():
        for options in variants + [{"channels": 1}] * (name != "CMYK"):
            cases[name, str(options)] = decoding(raw.DecodeJpeg, file, **options)
        for window in [(0, 0, 37, 53), (5, 19, 20, 7), (16, 16, 16, 16), (36, 52, 1, 1)]:
            cases[name, window] = decoding(raw.DecodeAndCropJpeg, file, crop_window=window)
        cases[name, "shape"] = decoding(raw.ExtractJpegShape, file)
    cut = saved("JPEG", array=pixels(100, 20))[:-200]
    cases["most rows"] = decoding(raw.DecodeJpeg, cut, acceptable_fraction=0.5)
    compare_cases(trestle, cases)
    # Past the cut TensorFlow makes noise, so the reference is a file that ends properly there.
    for file in (JPEG[:-200], JPEGS["progressive"][:-200]):
        ((got,),) = run_cases(trestle, [decoding(raw.DecodeJpeg, file, try_recover_truncated=True)])
        np.testing.assert_array_equal(got, raw.DecodeJpeg(contents=file + b"\xff\xd9"))
    cases = [
        ("truncated", decoding(raw.DecodeJpeg, JPEG[:-200])),
        ("truncated", decoding(raw.DecodeJpeg, cut, acceptable_fraction=0.95)),
        ("truncated", decoding(raw.DecodeJpeg, JPEGS["progressive"][:-200])),
        ("JPEG", decoding(raw.DecodeJpeg, JPEG[:50])),
        ("1 or 3 channels", decoding(raw.DecodeJpeg, JPEG, channels=4)),
        ("leaves an image", decoding(raw.DecodeAndCropJpeg, JPEG, crop_window=[30, 0, 8, 1])),
        ("not a JPEG, PNG", decoding(raw.DecodeJpeg, b"")),
    ]
    compare_refusals(trestle, cases)


def test_png(trestle):
    cases = {}
    for kind, depths in PNG_DEPTHS.items():
        for depth, is_transparent in itertools.product(depths, [False, True][: 1 + (kind < 4)]):
            file = png(kind, depth, is_transparent, is_interlaced=len(cases) % 3 == 0)
            for index, channels in enumerate([0, 1, 3, 4]):
                dtype = [tf.uint8, tf.uint16][(index + len(cases) // 4) % 2]
                label = kind, depth, is_transparent, channels, dtype
                cases[label] = decoding(raw.DecodePng, file, channels=channels, dtype=dtype)
    compare_cases(trestle, cases)
    file = png(2, 8)
    damaged = file[:60] + bytes([file[60] ^ 1]) + file[61:]
    cases = [("invalid PNG", decoding(raw.DecodePng, x)) for x in (file[:-30], damaged)]
    compare_refusals(trestle, cases)


def test_gif_and_bmp(trestle):
    cases = {
        "still": decoding(raw.DecodeGif, saved("GIF", interlace=False)),
        "interlaced": decoding(raw.DecodeGif, saved("GIF", interlace=True)),
        "transparent": decoding(raw.DecodeGif, saved("GIF", "P", transparency=0)),
        "animated": decoding(raw.DecodeGif, animation()),
        "no trailer": decoding(raw.DecodeGif, animation()[:-1]),
        "disposed": decoding(raw.DecodeGif, animation(disposal=2)),
    }
    for mode, channels in itertools.product(["L", "RGB", "RGBA"], [0, 3, 4]):
        cases[mode, channels] = decoding(raw.DecodeBmp, saved("BMP", mode), channels=channels)
    bmp = saved("BMP")
    cases["top down"] = decoding(raw.DecodeBmp, bmp[:22] + struct.pack("<i", -37) + bmp[26:])
    compare_cases(trestle, cases)
    cases = [
        ("invalid GIF", decoding(raw.DecodeGif, animation()[:20])),
        ("animation of 3 frames", decoding(raw.DecodePng, animation())),
        ("truncated", decoding(raw.DecodeBmp, bmp[:-9])),
        ("1 bits", decoding(raw.DecodeBmp, saved("BMP", "1"))),
    ]
    compare_refusals(trestle, cases)


def test_webp(trestle):
    files = {"lossy": saved("WEBP"), "lossless": saved("WEBP", lossless=True)}
    files |= {"alpha": saved("WEBP", "RGBA", pixels(channels=4)), "animated": animation("WEBP")}
    cases = {}
    for name, file in files.items():
        cases[name] = decoding(raw.DecodeWebP, file)
        cases[name, "any"] = decoding(raw.DecodeImage, file)
        cases[name, "first"] = decoding(raw.DecodeImage, file, expand_animations=False)
    compare_cases(trestle, cases)
    cases = [
        ("truncated", decoding(raw.DecodeWebP, files["lossy"][:-99])),
        ("gives 3 channels", decoding(raw.DecodeWebP, files["lossy"], channels=4)),
    ]
    compare_refusals(trestle, cases)


def test_any_format(trestle):
    files = {"JPEG": JPEG, "PNG": png(2, 16), "GIF": animation(), "BMP": saved("BMP")}
    files["small PNG"] = png(6, 8)
    cases = {}
    for name, dtype, expands in itertools.product(files, ["uint8", "uint16", "float32"], [0, 1]):
        options = {"dtype": dtype, "expand_animations": bool(expands)}
        cases[name, dtype, expands] = decoding(raw.DecodeImage, files[name], **options)
    cases["PNG as JPEG"] = decoding(raw.DecodeJpeg, files["PNG"])
    cases["JPEG as PNG"] = decoding(raw.DecodePng, JPEG)
    cases["JPEG as GIF"] = decoding(raw.DecodeGif, JPEG)
    cases["GIF as JPEG"] = decoding(raw.DecodeJpeg, saved("GIF"))
    compare_cases(trestle, cases)


def test_encoders(trestle):
    image = pixels()
    variants = [{}, {"quality": 3, "optimize_size": True}, {"progressive": True, "format": "rgb"}]
    variants += [{"chroma_downsampling": False, "density_unit": "cm", "x_density": 7}]
    variants += [{"xmp_metadata": "<x/>"}]
    cases = {str(o): lambda feed, o=o: raw.EncodeJpeg(image=feed(image), **o) for o in variants}
    cases["grey"] = lambda feed: raw.EncodeJpeg(image=feed(image[..., :1]))
    cases["variable"] = lambda feed: raw.EncodeJpegVariableQuality(
        images=feed(image), quality=feed(50)
    )
    compare_cases(trestle, cases)
    # The bytes of a PNG depend on the version of zlib.
    images = [pixels(5, 7, channels) for channels in (1, 2, 3, 4)]
    images += [pixels(8, 6).reshape(2, 4, 6, 3).astype(np.uint16) * 251]
    builds = [lambda feed, x=x: raw.EncodePng(image=feed(x), compression=9) for x in images]
    for (files,), x in zip(run_cases(trestle, builds), images, strict=True):
        decoded = [tf.io.decode_png(file[:-1], dtype=x.dtype) for file in files.ravel().tolist()]
        np.testing.assert_array_equal(np.reshape(decoded, files.shape + x.shape[-3:]), x)


def test_limits(trestle):
    def sized_jpeg(file, marker, side):
        at = file.index(marker) + 5
        return file[:at] + struct.pack(">HH", side, side) + file[at + 4 :]

    def sized_png(side):
        return png_file(side, side, 8, 2, False, {}, b"")

    for file in (sized_jpeg(JPEG, b"\xff\xc0", 60000), sized_png(60000)):
        assert "limit of 2^29" in refusal(trestle, decoding(raw.DecodeImage, file))
    progressive = JPEGS["progressive"]
    frame = b",\0\0\0\0" + struct.pack("<HH", 2000, 2000) + b"\0\2\0"
    large = [
        decoding(raw.DecodeImage, sized_jpeg(JPEG, b"\xff\xc0", 8000)),
        decoding(raw.DecodeJpeg, sized_jpeg(progressive, b"\xff\xc2", 8000), ratio=8),
        decoding(raw.DecodeImage, sized_png(8000)),
        decoding(raw.DecodeImage, b"GIF89a\1\0\1\0\0\0\0" + frame * 100 + b";"),
    ]
    for case in large:
        assert "--max-memory" in refusal(trestle, case, "--max-memory", "64M")
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    scans = progressive[:-2] + last_scan * 600 + progressive[-2:]
    assert "more scans than the limit" in refusal(trestle, decoding(raw.DecodeJpeg, scans))
