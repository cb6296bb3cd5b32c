"""Each conversation gives what TensorFlow gives for a freshly loaded model with the same calls."""

import pickle
import random

import numpy as np
import pytest
import tensorflow as tf

pytestmark = pytest.mark.release_only

CHATS, ROWS = 3, 64


class Memory(tf.Module):
    """A cache, a count, a text and a table that calls write, and weights that they only read."""

    def __init__(self):
        self.weights = tf.Variable(np.random.default_rng(0).random([ROWS, 32], np.float32))
        self.cache = tf.Variable(tf.ones([ROWS, 32]))
        self.length = tf.Variable(0)
        self.text = tf.Variable("start")
        self.seen = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
        self.seen.insert(tf.constant([1, 2], tf.int64), tf.constant([10, 20], tf.int64))

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64, "token")])
    def step(self, token):
        self.cache.scatter_nd_add([[self.length % ROWS]], tf.gather(self.weights, [token]))
        self.length.assign_add(1)
        self.text.assign(self.text + tf.strings.as_string(token))
        self.seen.insert([token], self.seen.lookup([token]) + 1)
        return self.look(token)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int64, "token")])
    def look(self, token):
        seen = self.seen.lookup(tf.stack([token, 1, 2]))
        return {"cache": self.cache.value(), "text": self.text.value(), "seen": seen}


def test_conversations_keep_apart(python, checkout):
    module = Memory()
    tf.saved_model.save(module, checkout / "memory", {"step": module.step, "look": module.look})
    draw, scripts = random.Random(0), []
    for _ in range(CHATS):
        scripts.append([])
        for _ in range(2):
            fresh, calls = tf.saved_model.load(checkout / "memory"), []
            for name in draw.choices(["step", "look"], [3, 1], k=12):
                token = np.int64(draw.randrange(5))
                outputs = fresh.signatures[name](token=tf.constant(token))
                calls.append((name, token, {key: x.numpy() for key, x in outputs.items()}))
            scripts[-1].append(calls)
    (checkout / "scripts").write_bytes(pickle.dumps(scripts))
    python("""
        import concurrent.futures, gc, pickle, numpy as np, trestle

        def follow(chat, script):
            for calls in script * 20:
                given = [chat.signatures[name](token=token) for name, token, _ in calls]
                chat.reset()
                for outputs, (_, _, expected) in zip(given, calls):
                    for key in expected:
                        np.testing.assert_array_equal(outputs[key], expected[key])

        scripts = pickle.load(open("scripts", "rb"))
        model = trestle.load("memory")
        model.signatures["step"](token=3)
        chats = [model, model.conversation()]
        chats[1].signatures["step"](token=4)
        chats.append(chats[1].conversation())
        follow(chats[2], scripts[2])
        model.reset(), chats[1].reset()
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            list(pool.map(follow, chats, scripts))
        last = chats[2]
        del model, chats
        gc.collect()
        follow(last, scripts[0])
    """)


def test_a_conversation_costs_what_it_writes(python, checkout):
    module = tf.Module()
    module.table = tf.Variable(tf.ones([1 << 20]))
    module.cache = tf.Variable(tf.zeros([1 << 18]))

    @tf.function(input_signature=[tf.TensorSpec([1], tf.int32, "at")])
    def step(at):
        module.cache.scatter_nd_add([at], tf.gather(module.table, at))
        return {"count": tf.gather(module.cache, at)}

    tf.saved_model.save(module, checkout / "cached", step)
    python("""
        import pytest, trestle

        model = trestle.load("cached", max_memory="24M")
        chats = [model.conversation() for _ in range(100)]
        for chat in chats[:8]:
            assert chat(at=[5])["count"] == 1
        with pytest.raises(MemoryError):
            for chat in chats:
                chat(at=[5])
        assert chats[0](at=[5])["count"] == 3
        for chat in chats:
            chat.reset()
        for _ in range(100):
            assert model.conversation()(at=[5])["count"] == 1
    """)
