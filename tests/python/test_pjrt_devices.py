"""Replicas, shards and variables on the four devices of XLA's plugin for the CPU."""

import numpy as np
import pytest
from conftest import ROOT, compile_program
from oracles import save, trace
from test_bridge import TPU_MODELS, check_calls, models  # noqa: F401
from test_pjrt import DIGITS, PLUGIN, compiled_programs, dumping_to

pytestmark = pytest.mark.release_only


@pytest.fixture(scope="module")
def spy_plugin(tmp_path_factory):
    output = tmp_path_factory.mktemp("spy") / "spy.so"
    source = ROOT / "tests/python/spy_plugin.c"
    return compile_program(source, output, "-shared", "-fPIC", f"-I{ROOT / 'src'}")


@pytest.fixture
def spied(trestle, spy_plugin):
    """Makes calls, and gives their outputs and the plugin's log, by the lines' first words."""

    def run(path, calls, *flags):
        log = trestle.folder / "spy.log"
        env = {"SPIED_PLUGIN": str(PLUGIN), "SPY_LOG": str(log)}
        env |= dumping_to(trestle.folder / "dump")
        outputs = trestle.run_calls(path, calls, "--pjrt", spy_plugin, *flags, env=env)
        events = {}
        for word, _, rest in (line.partition(" ") for line in log.read_text().splitlines()):
            events.setdefault(word, []).append(rest)
        return outputs, events

    return run


def calls_of(model):
    return [(None, {"x": x}) for x in model.inputs]


@pytest.mark.parametrize("devices", [4, 2, 1])
@pytest.mark.parametrize("name", TPU_MODELS)
def test_a_traced_graph_runs_however_many_devices_there_are(trestle, models, name, devices):  # noqa: F811
    flags = ["--pjrt", PLUGIN, "--pjrt-option", f"cpu_device_count={devices}"]
    check_calls(trestle, models(name), models(name).path, *flags)


def test_replicas_are_one_executable_and_their_variable_stays_with_them(trestle, models, spied):  # noqa: F811
    _, events = spied(models("training").path, calls_of(models("training")))
    assert events["launch"] == ["0 1 2 3"] * 9
    (program,) = compiled_programs(trestle.folder / "dump")
    assert "all-reduce(" in program
    # The variable is 3 by 2, as is a replica's batch. A replica's output is 2 by 2.
    assert events["upload"] == ["6"] * (4 + 9 * 4)
    assert events["download"] == ["4"] * 9 * 4


def test_each_shard_has_a_device_and_xla_partitions_the_program(trestle, models, spied):  # noqa: F811
    _, events = spied(models("two_cores").path, calls_of(models("two_cores")))
    assert events["launch"] == ["0 1 2 3"] * 3
    assert set(events["upload"]) == set(events["download"]) == {"6"}  # Two rows of three columns.
    (program,) = compiled_programs(trestle.folder / "dump")
    assert "num_partitions=2" in program and "sharding={devices=[1,2]" in program


def test_the_host_runs_between_joint_programs(models, spied):  # noqa: F811
    _, events = spied(models("host_throughout").path, calls_of(models("host_throughout")))
    assert set(events["launch"]) == {"0 1"}


def test_replicas_with_batches_of_their_own_sizes_each_launch_on_their_device(models, spied):  # noqa: F811
    _, events = spied(models("ragged_batches").path, calls_of(models("ragged_batches")))
    assert set(events["launch"]) == {"0", "1"}


def test_a_variable_comes_to_the_host_only_when_that_reads_it(trestle, tf, spied):
    weights = tf.Variable(np.ones((5, 7), np.float32))

    def step(x):
        return {"y": tf.reduce_sum(weights.assign_add(tf.fill([5, 7], x)))}

    def describe():
        return {"y": tf.strings.as_string(weights)}

    def reset():
        return {"y": tf.size(weights.assign(tf.strings.to_number(tf.fill([5, 7], "0.5") + "")))}

    signatures = {"step": trace(step, x=[]), "describe": trace(describe), "reset": trace(reset)}
    save(trestle.folder / "saved", signatures, [weights])
    steps = [("step", {"x": np.float32(1)})] * 3
    calls = [*steps, ("describe", {}), ("describe", {}), *steps, ("reset", {}), *steps]
    outputs, events = spied(trestle.folder / "saved", calls, "--save", trestle.folder / "trained")
    assert [float(outputs[i]["y"]) for i in (2, 7, 11)] == [35 * 4, 35 * 7, 35 * 3.5]
    assert set(outputs[4]["y"].flat) == {b"4.000000"}
    assert events["upload"].count("35") == 2  # At first, and after the reset.
    assert events["download"].count("35") == 2  # To be described, and to be saved.
    trained = tf.saved_model.load(trestle.folder / "trained")
    assert float(trained.signatures["step"](x=tf.constant(0.0))["y"]) == 35 * 3.5


def test_options_reach_the_client_with_their_types(trestle, spied):
    options = ["a=text", "cpu_device_count=2", "c=[0,1,2]", "d=0.5", "e=true"]
    flags = [word for option in options for word in ("--pjrt-option", option)]
    _, events = spied(DIGITS / "model", [(None, {"image": np.load(DIGITS / "seven.npy")})], *flags)
    kinds = ["a 0 4", "cpu_device_count 1 1", "c 2 3", "d 3 1", "e 4 1", "preallocate 4 1"]
    assert events["option"] == kinds
    run = ["run", DIGITS / "model", "--pjrt-option"]
    assert "takes NAME=VALUE" in trestle.refuses(*run, "fast", "--pjrt", PLUGIN)
    assert "needs --pjrt" in trestle.refuses(*run, "a=1", status=2)
