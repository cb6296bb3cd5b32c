"""Ops on code points against TensorFlow, and tokenizers against TensorFlow Text."""

import itertools
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from differential import SEED
from feeding import compare_cases, compare_refusals, refusal
from string_cases import ODD_TEXT, VALID_TEXT, outputs_of, random_texts
from tensorflow import raw_ops as raw

# Python 3.11 has Unicode 14, as the oldest libunistring that we support does.
KNOWN = [code for code in range(0xE0200) if unicodedata.category(chr(code)) not in ("Cn", "Cs")]


@pytest.fixture(scope="module")
def text():
    import tensorflow_text

    return tensorflow_text


def test_decode_and_transcode(trestle):
    units = [
        b"\0",
        b"\0A",
        b"A\0",
        b"\xd8\0",
        b"\xdc\0",
        b"\xfe\xff",
        b"\xff\xfe",
        b"\0\0",
        b"\0\1",
    ]
    texts = {"UTF-8": random_texts(200)}
    for name in ["utf-16-be", "UTF-16LE", "UTF-32-BE", "utf32le"]:
        texts[name] = random_texts(100, units, 6)
    # TensorFlow heeds a byte order mark only in the first string.
    texts["UTF-16"] = [b"\xff\xfe" + "é😀".encode("utf-16-le")]
    texts["utf16"] = [b"\xfe\xff" + "é😀".encode("utf-16-be")]
    texts["UTF-32"] = [b"\xff\xfe\0\0" + "é😀".encode("utf-32-le")]
    texts["utf32"] = ["é😀".encode("utf-32-be")]
    texts |= dict.fromkeys(["US-ASCII", "ISO-8859-1"], random_texts(9))
    policies = [{}, {"errors": "ignore", "replace_control_characters": True}]
    policies += [{"replacement_char": 0x1F600, "replace_control_characters": True}]
    outputs = ["UTF-8", "UTF-16-BE", "UTF-32-BE"]
    cases = {}
    for name, (policy, output) in itertools.product(texts, zip(policies, outputs, strict=True)):
        options = {"input_encoding": name, **policy}
        cases[name, output, "decode"] = lambda feed, x=texts[name], o=options: (
            raw.UnicodeDecodeWithOffsets(input=feed(x), **o)
        )
        cases[name, output] = lambda feed, x=texts[name], o=options, to=output: (
            raw.UnicodeTranscode(input=feed([x]), output_encoding=to, **o)
        )
    cases["narrow splits"] = lambda feed: raw.UnicodeDecode(
        input=feed([["é"], ["\1"]]), input_encoding="utf8", errors="strict", Tsplits=tf.int32
    )
    compare_cases(trestle, cases)
    strict = {"input_encoding": "UTF-8", "errors": "strict"}
    cases = [("at byte 1", lambda feed: raw.UnicodeDecode(input=feed(b"a\xff"), **strict))]
    compare_refusals(trestle, cases)
    message = refusal(
        trestle, lambda feed: raw.UnicodeDecode(input=feed("a"), input_encoding="GBK")
    )
    assert "the encoding 'GBK' is not supported" in message


def test_encode_and_script(trestle):
    codes = [0, 65, 0xE9, 0x6771, 0xD800, 0xFFFE, 0x1F600, 0x10FFFF, 0x110000, -1]

    def encoding(splits, to="UTF-8", **options):
        return lambda feed: raw.UnicodeEncode(
            input_values=feed(codes), input_splits=feed(splits), output_encoding=to, **options
        )

    cases = {"script": lambda feed: raw.UnicodeScript(input=feed([*KNOWN, *codes, 0x378]))}
    for to in ["UTF-8", "UTF-16-BE", "UTF-32-BE"]:
        for options in [{}, {"errors": "ignore"}, {"replacement_char": 63}]:
            cases[to, str(options)] = encoding([0, 0, 4, 10], to, **options)
    compare_cases(trestle, cases)
    cases = [("no Unicode character", encoding([0, 10], errors="strict"))]
    cases += [("splits are invalid", encoding(splits)) for splits in ([0, 11, 10], [1, 10], [0, 9])]
    compare_refusals(trestle, cases)


def test_normalization(trestle, text):
    changing = [chr(code) for code in KNOWN if unicodedata.category(chr(code)) not in ("Lo", "Co")]
    changing += [chr(code) for code in KNOWN if unicodedata.decomposition(chr(code))]
    marks = "\u0301\u0323\u0345\u0308\u200d\u00ad\u1100\u1161\u11a8가\u09c7\u09be\u0f73ｶﾞ"
    texts = random_texts(2000, [*ODD_TEXT, *(char.encode() for char in marks * 3)])
    texts += ["a".join(changing[at : at + 20]).encode() for at in range(0, len(changing), 20)]
    cases = {"fold": lambda feed: text.case_fold_utf8(tf.reshape(feed(texts), [-1]))}
    for form in ["NFC", "nfd", "NFKC", "NFKD"]:
        cases[form] = lambda feed, f=form: text.normalize_utf8(tf.reshape(feed(texts), [-1]), f)
    compare_cases(trestle, cases)


def parts(*tensors):
    return tf.nest.flatten(tensors, expand_composites=True)


def test_regex_split(trestle, text):
    texts = random_texts(100, [*ODD_TEXT, b" ", b"a"], 12)
    patterns = [(r"\s+", ""), (r"\s|\p{P}|東", r"\p{P}|東"), ("(a)b?", "ab"), (r"^a|\bb", ".")]
    cases = {
        pair: lambda feed, pair=pair: parts(
            text.regex_split_with_offsets(tf.reshape(feed(texts), [-1]), *pair)
        )
        for pair in patterns
    }
    compare_cases(trestle, cases)
    assert "empty" in refusal(trestle, lambda feed: parts(text.regex_split(feed(["ab"]), "x*")))


def test_round_robin_trimming(trestle, text):
    rng = np.random.default_rng(SEED)
    lengths = rng.integers(0, 7, [3, 9])

    def case(budget, count):
        def build(feed):
            segments = [
                tf.RaggedTensor.from_row_lengths(
                    tf.range(sum(own)), tf.reshape(feed(own), [-1]), validate=False
                )
                for own in lengths[:count]
            ]
            trimmer = text.RoundRobinTrimmer(budget)
            return parts(trimmer.trim(segments), trimmer.generate_mask(segments))

        return build

    compare_cases(trestle, {pair: case(*pair) for pair in [(0, 1), (7, 2), (8, 3)]})


def test_bert_preprocessing(trestle, text, tmp_path):
    from tensorflow_text.python.ops.wordpiece_tokenizer import gen_wordpiece_tokenizer

    letters = "abcés東"
    pieces = [*letters[1:], "ab", "abab", *(f"##{x}" for x in [*letters[:3], "ba", "é"]), ",", "-"]
    (tmp_path / "vocabulary.txt").write_text("\n".join(["[UNK]", *pieces]))
    usual = {"suffix_indicator": "##", "max_bytes_per_word": 99, "use_unknown_token": True}
    variants = [
        {"max_bytes_per_word": 4, "output_row_partition_type": "row_splits"},
        {"split_unknown_characters": True, "max_chars_per_token": 2},
        {"split_unknown_characters": True, "use_unknown_token": False, "max_bytes_per_word": 9},
    ]
    module = tf.Module()
    module.table = tf.lookup.StaticVocabularyTable(
        tf.lookup.TextFileInitializer(
            str(tmp_path / "vocabulary.txt"), tf.string, -2, tf.int64, -1
        ),
        1,
    )

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "x")], autograph=False)
    def serve(x):
        ids = text.BertTokenizer(module.table, lower_case=True).tokenize(x).merge_dims(1, 2)
        found = [ids.values, ids.row_splits]
        for options in variants:
            found += gen_wordpiece_tokenizer.wordpiece_tokenize_with_offsets(
                tf.strings.split(x).values,
                module.table.resource_handle,
                unknown_token="[UNK]",
                **usual | options,
            )
        return {f"y{index}": y for index, y in enumerate(outputs_of(list, found))}

    tf.saved_model.save(module, tmp_path / "model", serve)
    common = [char.encode() for char in letters * 3 + "ababab   "]
    texts = [x + b"." for x in random_texts(60, VALID_TEXT + common, 20)]
    got = trestle.run(tmp_path / "model", {"x": np.array(texts)})
    for name, wanted in serve(texts).items():
        assert got[name].tolist() == wanted.numpy().tolist(), name


def test_fast_bert(trestle, text):
    from tensorflow_text.python.ops.fast_bert_normalizer import gen_fast_bert_normalizer
    from tensorflow_text.python.ops.fast_wordpiece_tokenizer import gen_fast_wordpiece_tokenizer

    pieces = ["a", "ab", "abab", "b", "##b", "##ba", "##a", "é", "##é", "東", ",", "a,", "#", "##c"]
    texts = random_texts(1000, [*ODD_TEXT, *[b"a", b"b", b"ab", b" "] * 12, b"#", b"##", b"##"], 7)
    cases = {}
    for options in [{}, {"no_pretokenization": True}, {"suffix_indicator": "a"}]:
        model = text.FastWordpieceTokenizer(
            [*pieces, "[UNK]"], max_bytes_per_word=6, **options
        )._model
        cases[str(options)] = lambda feed, model=model: (
            gen_fast_wordpiece_tokenizer.fast_wordpiece_tokenize_with_offsets(
                feed(texts), feed(model)
            )
        )
    for is_on in (False, True):
        model = text.FastBertNormalizer(is_on)._model
        cases[is_on] = lambda feed, model=model, is_on=is_on: (
            gen_fast_bert_normalizer.fast_bert_normalize(feed(texts), feed(model), is_on)[
                : 1 + 2 * is_on
            ]
        )
    compare_cases(trestle, cases)


def test_text_ops_are_custom_ops_in_tflite(trestle, text, tmp_path):
    flags = ["--allow-flex", "--allow-custom-ops"]
    module = tf.Module()
    module.fold = tf.function(text.case_fold_utf8, [tf.TensorSpec([2], tf.string)], autograph=False)
    tf.saved_model.save(module, tmp_path / "fold", module.fold)
    trestle("convert", tmp_path / "fold", "-o", tmp_path / "m.tflite", *flags)
    content = (tmp_path / "m.tflite").read_bytes()
    assert b"CaseFoldUTF8" in content and b"FlexCaseFoldUTF8" not in content
