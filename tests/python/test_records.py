"""CSV, raw and serialised tensors, base64, compression and audio, against TensorFlow."""

import gzip
import itertools
import struct
import zlib

import numpy as np
import tensorflow as tf
from differential import SEED
from feeding import compare_cases, compare_refusals, refusal, run_cases
from tensorflow import raw_ops as raw

RNG = np.random.default_rng(SEED)


def csv(records, defaults, **options):
    return lambda feed: raw.DecodeCSV(records=feed(records), record_defaults=defaults, **options)


def test_csv(trestle):
    defaults = [[1.5], [2], ["none"], np.int64([4]), np.float64([5])]
    lines = [
        "1,2,3,4,5",
        ",,,,",
        '" 1e3","-7","a,""b""\n",-9007199254740993,.1',
        'inf, 2 ,"",NA,NA',
    ]
    pieces = ["a", "é", " ", '""', ",", "\n"]
    quoted = [",".join(f'"{"".join(RNG.choice(pieces, 3))}"' for _ in "ab") for _ in range(50)]
    cases = {
        "types": csv(lines, defaults, na_value="NA"),
        "matrix": csv([lines[:2], lines[1:3]], defaults),
        "scalar": csv("\r\n1", [[0]]),
        "quoted": csv(quoted, [["x"], ["y"]]),
        "no quotes": csv(['"a\tb"', "\t"], [["x"], ["y"]], field_delim="\t", use_quote_delim=False),
        "selected": csv(['0,1,"2",3,4"', "0,,2,"], [[9], [8]], select_cols=[1, 3]),
    }
    compare_cases(trestle, cases)
    (ended,) = run_cases(trestle, [csv(["1,2\r\n", "3,\n"], [[0], [9]])])
    assert [column.tolist() for column in ended] == [[1, 3], [2, 9]]
    required = [np.int32([])] * 2
    refused = {"1": "too few", "1,2,3": "too many", "": "too few", "1,": "has no default"}
    refused |= {'1,"2': "not closed", '1,2"': "without quotes", '1,"2"3"': "not doubled"}
    refused |= {"1,x": "'x' is not a valid int32", "1,2147483648": "not a valid int32"}
    compare_refusals(trestle, [(words, csv([line], required)) for line, words in refused.items()])


def test_raw(trestle):
    # Small bytes make no NaN.
    data = [[bytes(RNG.integers(0, 60, 32, np.uint8)) for _ in range(2)] for _ in range(3)]
    cases = {"empty": lambda feed: raw.DecodeRaw(bytes=feed([b"", b""]), out_type=tf.int32)}
    cases["bool"] = lambda feed: raw.DecodeRaw(bytes=feed(b"\1\0"), out_type=tf.bool)
    dtypes = [tf.uint8, tf.int16, tf.float16, tf.float32, tf.int64, tf.float64, tf.complex64]
    for dtype, is_little in itertools.product(dtypes, [False, True]):
        options = {"out_type": dtype, "little_endian": is_little}
        cases[dtype, is_little] = lambda feed, o=options: raw.DecodeRaw(bytes=feed(data), **o)
        if dtype not in (tf.float16, tf.complex64):
            cases[dtype, is_little, "padded"] = lambda feed, o=options: raw.DecodePaddedRaw(
                input_bytes=feed([b"", data[0][0], b"\1\2\3\4\5\6\7\10"]),
                fixed_length=feed(16),
                **o,
            )
    compare_cases(trestle, cases)
    cases = [
        ("string 1 has 2 bytes", lambda feed: tf.io.decode_raw(feed([b"a", b"bc"]), tf.uint8)),
        ("no whole number", lambda feed: tf.io.decode_raw(feed(b"abc"), tf.int16)),
    ]
    compare_refusals(trestle, cases)


def test_serialised_tensors(trestle):
    values = [np.float32(1.5), np.int64([[1, -2]]), np.zeros([0, 2], np.int8), np.bool_([1, 0])]
    values += [np.float16([1, 2]), np.complex64([1j]), np.uint64([2**63]), [[b"a\0"], [b""]], b"x"]
    cases = {}
    for index, value in enumerate(values):
        dtype = tf.constant(value).dtype
        cases["write", index] = lambda feed, x=value: tf.io.serialize_tensor(feed(x))
        data = tf.io.serialize_tensor(value).numpy()
        cases["read", index] = lambda feed, s=data, t=dtype: tf.io.parse_tensor(feed(s), t)
    for index, short in enumerate([[1.0], [1.0, 2.0], [b"a"], [b"a", b"b"]]):
        proto = tf.make_tensor_proto(short, shape=[2, 3])
        cases["short", index] = lambda feed, p=proto: tf.io.parse_tensor(
            feed(p.SerializeToString()), p.dtype
        )
    compare_cases(trestle, cases)
    data = tf.io.serialize_tensor([1.0, 2.0]).numpy()
    cases = [
        ("holds float32, not int32", lambda feed: tf.io.parse_tensor(feed(data), tf.int32)),
        ("truncated", lambda feed: tf.io.parse_tensor(feed(data[:-1]), tf.float32)),
    ]
    compare_refusals(trestle, cases)
    vast = tf.make_tensor_proto([1.0], shape=[2**20, 2**10]).SerializeToString()
    message = refusal(
        trestle, lambda feed: tf.io.parse_tensor(feed(vast), 1), "--max-memory", "64M"
    )
    assert "--max-memory" in message


def test_base64(trestle):
    data = [RNG.bytes(size) for size in [*range(9), 1000]]
    cases = {}
    for pad in (False, True):
        encoded = tf.io.encode_base64(data, pad).numpy()
        cases["encode", pad] = lambda feed, pad=pad: tf.io.encode_base64(feed(data), pad)
        cases["decode", pad] = lambda feed, x=encoded: tf.io.decode_base64(feed(x))
    compare_cases(trestle, cases)
    invalid = ["a", "ab*c", "ab=", "a===", "ab=c", "abc\n"]
    cases = [("not base64", lambda feed, x=x: tf.io.decode_base64(feed(x))) for x in invalid]
    compare_refusals(trestle, cases)


def test_compressed(trestle):
    data = [b"", b"a", bytes(1 << 16), RNG.bytes(1000) * 200]

    def case(items, kind):
        return lambda feed: tf.io.decode_compressed(feed(items), kind)

    cases = {
        "none": case(data[:2], ""),
        "zlib": case([zlib.compress(x) for x in data], "ZLIB"),
        "gzip": case([gzip.compress(x) for x in data], "GZIP"),
        "members": case(gzip.compress(b"one") + gzip.compress(b"two"), "GZIP"),
    }
    compare_cases(trestle, cases)
    compare_refusals(trestle, [("not compressed with gzip", case(zlib.compress(b"a"), "GZIP"))])
    assert "truncated" in refusal(trestle, case(zlib.compress(data[3])[:-9], "ZLIB"))
    assert "'ZSTD' is not supported" in refusal(trestle, case(b"", "ZSTD"))
    bomb = case(zlib.compress(bytes(1 << 24), 1), "ZLIB")
    assert "--max-memory" in refusal(trestle, bomb, "--max-memory", "12M")


def test_wav(trestle):
    audio = np.float32([*RNG.normal(0, 0.6, 27), 1, -1, 2.5 / 32768]).reshape(10, 3)
    file = tf.audio.encode_wav(audio, 8000).numpy()
    junk = b"JUNK" + struct.pack("<I", 4) + bytes(4)
    padded = file[:12] + junk + file[12:36] + junk + file[36:] + junk
    cases = {"encode": lambda feed: tf.audio.encode_wav(feed(audio), feed(44100))}
    cases["chunks"] = lambda feed: tf.audio.decode_wav(feed(padded))
    for sizes in itertools.product([-1, 1, 5], [-1, 4, 15]):
        cases[sizes] = lambda feed, sizes=sizes: tf.audio.decode_wav(feed(file), *sizes)
    compare_cases(trestle, cases)
    refused = {"not a WAV": b"OggS" + file[4:], "truncated": file[:-1]}
    refused["has 8 bits"] = file[:34] + b"\x08" + file[35:]
    cases = [
        (words, lambda feed, x=x: tf.audio.decode_wav(feed(x))) for words, x in refused.items()
    ]
    compare_refusals(trestle, cases)


def test_audio_features(trestle):
    tone = np.sin(np.arange(1000) / 7)[:, None]
    audio = np.hstack([tone, RNG.normal(size=[1000, 1]), 0 * tone]).astype(np.float32)

    def spectrogram(feed, window, stride, squared=True):
        return raw.AudioSpectrogram(
            input=feed(audio), window_size=window, stride=stride, magnitude_squared=squared
        )

    def mfcc(rate, **options):
        return lambda feed: raw.Mfcc(
            spectrogram=spectrogram(feed, 480, 160), sample_rate=feed(rate), **options
        )

    cases = {
        options: lambda feed, o=options: spectrogram(feed, *o)
        for options in [(2, 1), (64, 100), (480, 160, False), (1000, 3), (1001, 1), (1003, 8)]
    }
    cases |= {"mfcc": mfcc(16000), "limit": mfcc(8000), "past the spectrum": mfcc(4000)}
    cases["narrow"] = mfcc(44100, filterbank_channel_count=90, dct_coefficient_count=90)
    cases["wide"] = mfcc(16000, lower_frequency_limit=0, upper_frequency_limit=7600.5)
    compare_cases(trestle, cases, tolerance=2e-6)
    compare_refusals(trestle, [("dct_coefficient_count", mfcc(16000, dct_coefficient_count=41))])
