"""Regular expressions against TensorFlow's, which are RE2's."""

import numpy as np
import pytest
import tensorflow as tf
from differential import DRAWS, SEED
from string_cases import ODD_TEXT, VALID_TEXT, compare_strings, random_texts, write_cases

ATOMS = r"""a a b b c ab A k é É σ 東 _ 1 , . . \. \n \x{1F600} \101 \0 \C \d \D \s \S \w \W \pL \PL
    \p{Lu} \pN \p{^Ll} \p{Greek} \p{Han} \P{Hiragana} \p{Any} \pC \PC [ab] [^a] [^é] [a-zа-я] []a-]
    [^\p{L}\d] [\W1] [^\S\n] [\PL\pM] [[:alpha:]] [[:^upper:]] [^[:space:][:punct:]]
    [\x00-\x{10ffff}] \Qa.\E (?:) { a{,2}""".split()
ASSERTIONS = r"^ $ \A \z \b \B".split()
REPEATS = "* * + + ? {2} {0,2} {1,} {2,3} {0}".split()
GROUPS = "( ( ( (?: (?: (?i: (?s: (?m: (?U: (?P<name>".split()


def random_pattern(rng, atoms, depth=2):
    def item():
        kind = rng.random()
        if kind < 0.1:
            return rng.choice(ASSERTIONS)
        is_group = depth and kind > 0.7
        text = f"{rng.choice(GROUPS)}{random_pattern(rng, atoms, depth - 1)})" if is_group else None
        text = text or rng.choice(atoms[:5] if rng.random() < 0.4 else atoms)
        repeats = rng.random() < 0.4
        return text + (rng.choice(REPEATS) + rng.choice(["", "", "?"]) if repeats else "")

    def sequence():
        return "".join(item() for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3])))

    return "|".join(sequence() for _ in range(rng.choice([1, 1, 2, 3])))


def uses_of(patterns):
    cases = {}
    for index, pattern in enumerate(patterns):
        text = pattern if isinstance(pattern, bytes) else pattern.encode()
        groups = min(text.count(b"(") - text.count(b"(?") + text.count(b"(?P<"), 3)
        rewrite = "<" + ",".join(rf"\{group}" for group in range(groups + 1)) + ">"
        cases[pattern] = lambda x, p=pattern, rewrite=rewrite, is_global=index % 4 > 0: (
            tf.strings.regex_replace(x, p, rewrite, is_global),
            tf.strings.regex_full_match(x, tf.constant(p)),
        )
    return cases


@pytest.mark.parametrize("draw", range(DRAWS))
def test_random_patterns(trestle, draw):
    rng = np.random.default_rng([SEED, draw])
    # Under (?i), \p{Lu} and \p{Ll} are wider than RE2's.
    patterns = [random_pattern(rng, ATOMS) for _ in range(300)]
    patterns = [p for p in patterns if "?i" not in p or not ("Lu}" in p or "Ll}" in p)]
    texts = random_texts(40) + random_texts(41, VALID_TEXT) + random_texts(42, [b"a", b"b", b"c"])
    compare_strings(trestle, texts, uses_of(patterns))
    long_texts = [b" ".join(texts[40:81] * 8), b" ".join(texts[81:] * 15)]
    compare_strings(trestle, long_texts, uses_of(patterns[:100]))


@pytest.mark.parametrize("draw", range(DRAWS))
def test_random_patterns_of_few_letters(trestle, draw):
    """Most of these match somewhere, and in several ways."""
    rng = np.random.default_rng([SEED, draw, 1])
    atoms = r"a a b b é ab aa aba . [ab] [^a] \w \pL".split()
    patterns = [random_pattern(rng, atoms, 1) + random_pattern(rng, atoms, 0) for _ in range(300)]
    texts = random_texts(120, [b"a", b"a", b"b", b"b", b" ", "é".encode()])
    compare_strings(trestle, texts, uses_of([*patterns, r"(?:.b.||,)c*?b", r"(a||aa)[ab]+?b"]))


def test_syntax(trestle):
    patterns = r"""(?=a) (?!a) (?<=a) (?<!a) (?>a) (?#a) (?x)a (?|a) (?P=a) (?P<>a) (?<a-b>a) (?-)
        (?i-) (?--i) (?) (?i-s:A) (?<é>a) (*UTF)a (?R) (a)\1 \8 \Z \G \K \R \h \X \N \e \cA \é \E
        \_ \18 \400 \x4 \x{} \x{110000} \x{d800} \p \p{ \p{greek} \p{Grek} \p{L&} \p{Cn} \p{Xan}
        \p{Old_Italic} \P{Any}? a** a*+ a++ a?+ a*?? a{2}{3} a{2}+ a*(?i)* * (*) a|* ^* \b+ a{1000}
        a{1001} a{2,1} a{01} a{1,02} a{1000000000} (a{100}){11} (a{100}){10} a{ {1} ( ) (a))
        [ [] [^] [a [b-a] [a-\d] [\d-a] [a-b-c] [\b] [\Qa\E] [[:a:]] [[:alpha]
        [:alpha:] [[.a.]] \Qa \Q\E* a\
        (?i)[^k] (?i)\W (?i)[\W] (?i)ſ (?i)ı (?i)[[:^alpha:]] (?m)^ (?m)$ a(?i)b|c ((?i)a)b
        (?i)école|écho|É|ab|b|a (a*)+ (a*)* (|a)* (|a)+ (a|b*)*c (?:(a)|b)* ((a)|(b)){2,3}"""
    patterns = [*patterns.split(), "", b"\xff", b"[\xc3]", b"a\0"]
    texts = random_texts(60) + [b"aab", b"aa\n", b"\na\n\n", "ÉCOLE".encode(), b"a{01}", b"bab"]
    compare_strings(trestle, texts, uses_of(patterns), may_refuse=True)


def test_rewrites(trestle):
    cases = {
        (rewrite, is_global): lambda x, r=rewrite, g=is_global: tf.strings.regex_replace(
            x, "(a)|(b)", r, g
        )
        for rewrite in [
            "",
            r"\2\1",
            r"\\1",
            r"\3",
            r"x\ny",
            "x\\",
            r"\n\3",
            "$1",
            r"\10",
            b"\xff\0",
        ]
        for is_global in (False, True)
    }
    compare_strings(trestle, [b"", b"cabc"], cases)


def test_long_texts(trestle):
    """A match may straddle a window, outgrow it, or need more stack."""
    patterns = [r"\w+", r"(?s).*", r"\s+$", r"(?m)^.|.$", r"\bab\b", r"(?s)a.*?東", r"[^東]{65,}"]
    patterns += [r"(?s)(?:(a)|.)*", r"(?s)^(.*)(b+)(.*)$", "", r"\B", r"(?:[^c]|c)*?😀\z"]
    patterns += [r"\C+", r"\w+-\w", r"\b[ab]+\b"]
    texts = [b"".join(random_texts(3000, pieces)) for pieces in (VALID_TEXT, ODD_TEXT)]
    texts += [b"a" * size + b" b" for size in (1022, 1023, 1024, 70000)]
    compare_strings(trestle, texts, uses_of(patterns))


def test_patterns_that_make_backtracking_explode(trestle):
    patterns = [r"(a+)+$", r"(a|aa)*c", r"(a*)*c", r".*.*.*.*c", r"a*?a*?c", r"(?:a?){30}a{30}c"]
    patterns += [r"(\w+\s?)*$", r"a+c|b"]
    compare_strings(trestle, [b"a" * size + b"!" for size in (40, 900, 100000)], uses_of(patterns))


def test_a_pattern_that_changes(trestle):
    def replace_each(x):
        return tf.map_fn(lambda pattern: tf.strings.regex_replace("a.b+", pattern, "_"), x)

    compare_strings(trestle, [b"a", b"a", b".", rb"\.", b"b+", b"a"], {"each": replace_each})


@pytest.mark.parametrize(
    ("pattern", "flags", "message"),
    [
        ("(?:a?){300}b.", ["--timeout", 0.2], "--timeout"),
        ("(?:(a)|b)*c", ["--max-memory", "64M"], "--max-memory"),
        ("a" * 70000, [], "longer than 65536"),
        ("a" * 40000, [], "too large"),
        ("(" * 101 + ")" * 101, [], "100 nested groups"),
    ],
    ids=["time", "memory", "length", "size", "depth"],
)
def test_limits(trestle, pattern, flags, message):
    _, arguments = write_cases(trestle, [lambda x: tf.strings.regex_replace(x, pattern, r"\0")])
    np.savez(trestle.folder / "x.npz", x=np.array([b"a" * 3000000 + b"-bc."]))
    assert message in trestle.refuses("run", *arguments, "-i", trestle.folder / "x.npz", *flags)
