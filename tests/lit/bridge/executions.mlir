// RUN: trestle opt %s -tf-tpu-merge-variables-with-execute | FileCheck %s --check-prefix=MERGED
// RUN: trestle opt %s -tf-tpu-parallel-execute-sink-resource-write | FileCheck %s --check-prefix=SUNK
// RUN: trestle opt %s -tf-tpu-dynamic-layout-pass | FileCheck %s --check-prefix=LAYOUT

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>
!text = tensor<!tf_type.string>
!key = tensor<3x!tf_type.string>

// The second variable is on another device.
// MERGED-LABEL: @variables
// MERGED-NEXT: %[[REMOTE:.*]] = "tf.ReadVariableOp"(%arg1)
// MERGED: "tf.TPUExecuteAndUpdateVariables"(%[[REMOTE]], %arg0, %arg2) <{device_var_reads_indices = [1], device_var_updates_indices = [0]}>
// MERGED-NOT: tf.AssignVariableOp
// MERGED: func.func
func.func @variables(%local: !v {tf.device = "/TPU:0"}, %remote: !v {tf.device = "/CPU:0"}, %key: !key) {
  %0 = "tf.ReadVariableOp"(%remote) : (!v) -> !f
  %1 = "tf.ReadVariableOp"(%local) : (!v) -> !f
  %2 = "tf_device.launch"() ({
    %3 = "tf.TPUExecute"(%0, %1, %key) : (!f, !f, !key) -> !f
    tf_device.return %3 : !f
  }) {device = "/TPU:0"} : () -> !f
  "tf.AssignVariableOp"(%local, %2) : (!v, !f) -> ()
  return
}

// SUNK-LABEL: @branches
// SUNK-NEXT: %[[Y:.*]] = "tf_device.parallel_execute"
// SUNK-NEXT: "tf.AssignVariableOp"(%arg0, %arg2)
// SUNK: "tf.AssignVariableOp"(%arg1, %[[Y]])
func.func @branches(%v: !v, %w: !v, %x: !f) -> !f {
  %y:2 = "tf_device.parallel_execute"() ({
    tf_device.return %x : !f
  }, {
    tf_device.return %x : !f
  }) : () -> (!f, !f)
  "tf.AssignVariableOp"(%v, %y#0) : (!v, !f) -> ()
  "tf.AssignVariableOp"(%w, %y#1) : (!v, !f) -> ()
  return %y#1 : !f
}

// LAYOUT-LABEL: @from_an_iterator
// LAYOUT: %[[LAYOUT:.*]] = "tf.TPUGetLayoutOp"({{.*}}index = 1
// LAYOUT: %[[COPY:.*]] = "tf.TPUCopyWithLayout"(%{{.*}}, %[[LAYOUT]]) {device = "/device:TPU:0"}
// LAYOUT: "tf.TPUExecute"(%arg1, %[[COPY]],
func.func @from_an_iterator(%iterator: tensor<*x!tf_type.resource> {tf.device = "/device:CPU:0"}, %x: !f) {
  %status, %key = "tf_device.launch"() ({
    // Two arguments of f32.
    %0:2 = "tf._TPUCompileMlir"() {metadata = "\0A\02\08\01\0A\02\08\01", mlir_module = ""} : () -> (!text, !key)
    tf_device.return %0#0, %0#1 : !text, !key
  }) {device = "/device:CPU:0"} : () -> (!text, !key)
  %next = "tf.IteratorGetNext"(%iterator) : (tensor<*x!tf_type.resource>) -> !f
  "tf_device.launch"() ({
    "tf.TPUExecute"(%x, %next, %key) : (!f, !f, !key) -> ()
    tf_device.return
  }) {device = "/device:TPU:0"} : () -> ()
  return
}
