// RUN: trestle opt %s -tf-extract-tpu-copy-with-dynamic-shape-op | FileCheck %s --check-prefix=EXTRACTED
// RUN: trestle opt %s -tf-colocate-tpu-copy-with-dynamic-shape | FileCheck %s --check-prefix=PLACED

!key = tensor<3x!tf_type.string>
!rows = tensor<8xi32>

// EXTRACTED-LABEL: @in_a_launch
// EXTRACTED-NEXT: %[[ROWS:.*]] = "tf_device.launch"() <{device = "TPU_REPLICATED_HOST_0"}>
// EXTRACTED: "tf_device.launch"() <{device = "TPU_REPLICATED_CORE_0"}>
// EXTRACTED-NEXT: "tf.TPUCopyWithDynamicShape"(%[[ROWS]], %arg1)
func.func @in_a_launch(%x: !rows, %count: tensor<i32>) -> !rows {
  %y = "tf_device.launch"() ({
    %0 = "tf.Neg"(%x) : (!rows) -> !rows
    %1 = "tf.TPUCopyWithDynamicShape"(%0, %count) {operandSegmentSizes = array<i32: 1, 1>} : (!rows, tensor<i32>) -> !rows
    tf_device.return %1 : !rows
  }) {device = "TPU_REPLICATED_HOST_0"} : () -> !rows
  return %y : !rows
}

// PLACED-LABEL: @before_an_execution
// PLACED-NEXT: "tf.TPUCopyWithDynamicShape"{{.*}} {device = "/TPU:5"}
func.func @before_an_execution(%x: !rows, %count: tensor<i32>, %key: !key) {
  %0 = "tf.TPUCopyWithDynamicShape"(%x, %count) {operandSegmentSizes = array<i32: 1, 1>} : (!rows, tensor<i32>) -> !rows
  %1 = "tf.Identity"(%0) : (!rows) -> !rows
  "tf.TPUExecute"(%1, %key) {device = "/TPU:5"} : (!rows, !key) -> ()
  return
}
