"""Small models in MLIR text, for the tests of the library in a real process."""

import numpy as np


def constant(array):
    shape = "x".join(map(str, array.shape))
    return f'arith.constant dense<"0x{array.tobytes().hex()}"> : tensor<{shape}xf32>'


def layers(seed, count=2, width=128):
    """The weights of a chain of dense layers."""
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((width, width), np.float32) / width**0.5 for _ in range(count)]


def network(weights, name="main"):
    width = len(weights[0])
    row, matrix = f"tensor<1x{width}xf32>", f"tensor<{width}x{width}xf32>"
    lines = [f"func.func @{name}(%x0: {row}) -> {row} {{"]
    for i, layer in enumerate(weights):
        lines += [
            f"%w{i} = {constant(layer)}",
            f'%p{i} = "tf.MatMul"(%x{i}, %w{i}) : ({row}, {matrix}) -> {row}',
            f'%x{i + 1} = "tf.Tanh"(%p{i}) : ({row}) -> {row}',
        ]
    return "\n".join([*lines, f"return %x{len(weights)} : {row} }}\n"])


def apply(weights, x):
    for layer in weights:
        x = np.tanh(x @ layer)
    return x


def loop(first="", step=""):
    """Counts up to its input. `first` comes before the loop, and `step` in each iteration."""
    return f"""
    func.func @main(%n: tensor<i64>) -> tensor<i64> {{
      %zero = arith.constant dense<0> : tensor<i64>
      %one = arith.constant dense<1> : tensor<i64>
      {first}
      %0 = "tf.WhileRegion"(%zero) ({{
      ^bb0(%i: tensor<i64>):
        %go = "tf.Less"(%i, %n) : (tensor<i64>, tensor<i64>) -> tensor<i1>
        "tf.Yield"(%go) : (tensor<i1>) -> ()
      }}, {{
      ^bb0(%i: tensor<i64>):
        %next = "tf.AddV2"(%i, %one) : (tensor<i64>, tensor<i64>) -> tensor<i64>
        {step}
        "tf.Yield"(%next) : (tensor<i64>) -> ()
      }}) {{is_stateless = false}} : (tensor<i64>) -> tensor<i64>
      return %0 : tensor<i64>
    }}"""


HANDLE = "tensor<!tf_type.resource<tensor<i64>>>"
COUNT = loop()
COUNT_IN_A_VARIABLE = loop(
    f'%v = "tf.VarHandleOp"() {{container = "", shared_name = "v"}} : () -> {HANDLE}',
    f'"tf.AssignVariableOp"(%v, %next) : ({HANDLE}, tensor<i64>) -> ()',
)
FOR_EVER = 1 << 62

# Each replica counts up to an input of its own.
COUNT_ON_REPLICAS = (
    COUNT.replace("@main", "private @count")
    + """
    func.func @main(%a: tensor<i64>, %b: tensor<i64>) -> tensor<i64> {
      %0:2 = tf_device.replicate([%a, %b] as %n: tensor<i64>) {n = 2 : i32} {
        %1 = func.call @count(%n) : (tensor<i64>) -> tensor<i64>
        tf_device.return %1 : tensor<i64>
      }
      %2 = "tf.AddV2"(%0#0, %0#1) : (tensor<i64>, tensor<i64>) -> tensor<i64>
      return %2 : tensor<i64>
    }"""
)

ECHO = """!words = tensor<*x!tf_type.string>
    func.func @main(%x: !words) -> (!words, tensor<*xi32>) {
      %0 = "tf.StringLength"(%x) : (!words) -> tensor<*xi32>
      return %x, %0 : !words, tensor<*xi32> }"""
