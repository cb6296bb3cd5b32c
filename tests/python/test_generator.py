"""The build-time generator: what it writes, when it writes it, and what it refuses."""

import subprocess

import pytest
from conftest import BUILD, ROOT

TOY = """\
dialect toy

type number "number" = f32 | i32
trait cheap

op toy.neg(x: T) -> (y: T)
  derived T: number
  traits pure, cheap
op toy.add(x: T, y: T) -> (z: T)
  derived T: number
  attr gain: f32 = 1
op toy.join(pieces: N * T, axis: tensor0_1<i32>) -> (whole: T)
  derived T: number
  attr mode: enum(FAST, EXACT)
op toy.split(whole: any) -> (pieces: any...)
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.files = {"src/toy/toy.ops": TOY}

    def generate(self):
        for name, text in self.files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        builtin = ROOT / "src/dialects/builtin/constraints.ops"
        command = [BUILD / "trestle_generate", "out", builtin, *self.files]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60)

    def output(self, name):
        return (self.folder / "out" / name).read_text()

    def file_identities(self):
        return {path.name: path.stat().st_ino for path in self.folder.glob("out/**/*.*")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_tables(project):
    assert project.generate().returncode == 0
    ids = project.output("dialects/toy/ids.h")
    assert "OP_TOY_add = 8192,\n  OP_TOY_join = 8193," in ids
    assert "#define TRAIT_TOY_CHEAP ((Traits)1 << 16)" in ids
    tables = project.output("dialects/toy/ops.c")
    assert tables.count('"tensor of number values"') == 1
    assert '"0D/1D tensor of 32-bit signless integer values"' in tables
    assert '"string attribute whose value is FAST, or EXACT"' in tables
    assert '"1.0 : f32", ATTR_OPTIONAL' in tables
    assert '{"N", NULL, NULL, ATTR_DERIVED}' in tables


def test_registry(project):
    project.files["src/toy/a.c"] = "const Pass first = {\nextern const Pass other;\n"
    project.files["src/toy/a.rules"] = (
        "ruleset always canonical\npattern f on any\nruleset asked\npattern g on toy.neg\n"
    )
    assert project.generate().returncode == 0
    listed = [line for line in project.output("registry.c").split() if line.startswith("&")]
    assert listed == ["&builtin_dialect,", "&toy_dialect,", "&first,", "&always_rules,"]


def test_repetitions_and_benefits(project):
    project.files["src/toy/a.rules"] = """\
ruleset set
rule plain for G in (1, 2.5) for K in (toy.neg, toy.split):
  toy.add(x, K(x)){gain = G}
  => x
rule eager benefit 7:
  toy.neg(x)
  => x
"""
    assert project.generate().returncode == 0
    code = project.output("toy/a.rules.inc")
    assert code.count('{"plain", OP_TOY_add, 2,') == 4
    assert '{"eager", OP_TOY_neg, 7,' in code
    assert code.count('"1.0 : f32"') == code.count('"2.5 : f32"') == 2


def test_a_table_serves_both_directions_in_any_file(project):
    project.files["src/other/other.ops"] = (
        "dialect other\nop other.minus(x: any) -> (y: any)\nop other.plus(x: any) -> (y: any)\n"
    )
    project.files["src/toy/a.rules"] = """\
ruleset there
rule r for (FROM, TO) in same(toy, other):
  FROM(operands...)
  => build_it(builder, TO, operands)...
table same:
  (toy.neg, other.minus) (toy.split)
"""
    project.files["src/toy/b.rules"] = """\
table same:
  (other.plus, toy.add, toy.join)
ruleset back
rule r for (FROM, TO) in same(other, toy):
  FROM
  => build_it(builder, TO)
"""
    assert project.generate().returncode == 0
    there, back = project.output("toy/a.rules.inc"), project.output("toy/b.rules.inc")
    assert there.count('{"r", ') == 3
    assert there.count("build_it(builder, OP_OTHER_plus, ") == 2
    assert back.count('{"r", OP_OTHER_plus,') == 2
    project.files["src/toy/b.rules"] = (
        "ruleset back\nrule r for (A, B) in sane(toy, toy):\n  A => B"
    )
    assert "no table 'sane'" in project.generate().stderr


def test_only_changed_outputs_are_written(project):
    project.files["src/toy/a.rules"] = "ruleset set\npattern f on any\n"
    project.generate()
    before = project.file_identities()
    project.files["src/toy/a.rules"] += "pattern g on any\n"
    project.files["src/toy/toy.ops"] += "# A remark.\n"
    project.generate()
    after = project.file_identities()
    assert [name for name in after if after[name] != before[name]] == ["a.rules.inc"]


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("op toy.a(x: tensor<numbr>)", "1:20", "constraint 'numbr'; did you mean 'number'?"),
        ("op toy.neg()", "1:4", "toy.neg is declared already, at src/toy/toy.ops:6"),
        ("op other.a()", "1:4", "is not an op of this file's dialect, toy"),
        ("op toy.a(x: any, x: any)", "1:18", "'x' is declared twice"),
        ("extend toy.neg\n  traits puer", "2:10", "unknown trait 'puer'; did you mean 'pure'?"),
        ("extend toy.neg\n  fold f\n  fold g", "3:3", "toy.neg has a 'fold' already: f"),
        ("extend toy.neg\n  effect read Heap(w)", "2:20", "has no operand or result 'w'"),
        ('type a "a" = b\ntype b "b" = a', "1:6", "'a' is defined by itself"),
        ("trait t = `open", "1:11", "this ` is never closed"),
    ],
)
def test_bad_declarations(project, text, place, message):
    project.files["src/toy/more.ops"] = text
    done = project.generate()
    assert done.returncode == 1
    assert done.stderr.startswith(f"src/toy/more.ops:{place}: error: ")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("body", "column", "message"),
    [
        ("toy.nge(x) => x", 3, "unknown op 'toy.nge'"),
        ("toy.add(x) => x", 10, "toy.add takes 2 operands, not 1"),
        ("toy.add(x, y){gian = 1} => x", 17, "attribute 'gian'; did you mean 'gain'?"),
        ("toy.neg(x) => toy.join(x, x)", 30, "toy.join needs the attribute 'mode'"),
        ("toy.neg(x) => x, x", 17, "toy.neg has 1 results, and the replacement has 2"),
        ("toy.neg(x) let y = toy.neg(x) if f(y) => y", 36, "may not follow the building of an op"),
        ("toy.neg(x) do f(builder) if g(x) => x", 31, "may not follow the building of an op"),
        ("toy.neg(x) let x = f(x) => x", 18, "the name 'x' is taken"),
        ("toy.neg(x) => toy.neg(toy.split(x))", 25, "give their types with '->'"),
        ("toy.neg(x) => x with {}", 19, "'with' needs a name that the rule gave to an op"),
        ("n: toy.neg(x) => n.z", 22, "unknown part of toy.neg 'z'"),
        ("toy.neg(x)", 13, "expected 'if', 'let', 'do' or '=>'"),
    ],
)
def test_bad_rules(project, body, column, message):
    project.files["src/toy/a.rules"] = f"ruleset set\nrule bad:\n  {body}\n"
    done = project.generate()
    assert done.returncode == 1
    assert done.stderr.startswith(f"src/toy/a.rules:3:{column}: error: ")
    assert message in done.stderr
