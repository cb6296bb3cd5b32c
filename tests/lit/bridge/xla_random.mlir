// RUN: trestle opt %s -tf-xla-expand-random | FileCheck %s --check-prefixes=CHECK,KEPT
// RUN: trestle opt %s -tf-xla-expand-random=launches | FileCheck %s --check-prefixes=CHECK,LAUNCH

!seed = tensor<2xi32>
!y = tensor<4xf32>

// Only the call that asks for XLA gets a copy of the function.
// CHECK-LABEL: func @main
// CHECK: f = @draw}
// CHECK: f = @[[COPY:draw_[0-9]+]]}
// CHECK: f = @on_tpu}
// KEPT: function = @launched,
// LAUNCH: function = @launched_{{[0-9]+}},
func.func @main(%seed: !seed) -> (!y, !y, !y, !y) {
  %0 = "tf.PartitionedCall"(%seed) {config = "", config_proto = "", executor_type = "", f = @draw} : (!seed) -> !y
  %1 = "tf.PartitionedCall"(%seed) {_XlaMustCompile = true, config = "", config_proto = "", executor_type = "", f = @draw} : (!seed) -> !y
  %2 = "tf.PartitionedCall"(%seed) {_tpu_replicate = "step", config = "", config_proto = "", executor_type = "", f = @on_tpu} : (!seed) -> !y
  %3 = "tf.XlaLaunch"(%seed) {function = @launched, operandSegmentSizes = array<i32: 0, 1, 0>} : (!seed) -> !y
  return %0, %1, %2, %3 : !y, !y, !y, !y
}

// CHECK: func private @draw(
// CHECK: "tf.StatelessRandomUniform"(%{{.*}}, %arg0)
func.func private @draw(%seed: !seed) -> !y {
  %shape = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.StatelessRandomUniform"(%shape, %seed) : (tensor<1xi32>, !seed) -> !y
  return %0 : !y
}

// CHECK: func private @on_tpu(
// CHECK: "tf.StatelessRandomNormal"(%{{.*}}, %arg0)
func.func private @on_tpu(%seed: !seed) -> !y attributes {tf._XlaMustCompile = true} {
  %shape = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.StatelessRandomNormal"(%shape, %seed) : (tensor<1xi32>, !seed) -> !y
  return %0 : !y
}

// CHECK: func private @launched(
// CHECK: "tf.StatelessTruncatedNormal"(%{{.*}}, %arg0)
func.func private @launched(%seed: !seed) -> !y {
  %shape = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.StatelessTruncatedNormal"(%shape, %seed) : (tensor<1xi32>, !seed) -> !y
  return %0 : !y
}

// CHECK: func private @[[COPY]](
// CHECK: %[[SEED:.*]] = "tf.BitwiseAnd"
// CHECK: %[[BITS:.*]] = "tf.StatelessRandomUniformFullInt"(%{{.*}}, %[[SEED]])
// CHECK: %[[HIGH:.*]] = "tf.RightShift"(%[[BITS]],
// CHECK: "tf.Cast"(%[[HIGH]])
// LAUNCH: "tf.Erfinv"
// KEPT-NOT: "tf.Erfinv"
