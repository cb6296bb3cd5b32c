// RUN: trestle opt %s -tf-hoist-broadcast-read | FileCheck %s --check-prefix=READ
// RUN: trestle opt %s -tf-hoist-replicate-invariant-resource-writes | FileCheck %s --check-prefix=WRITE
// RUN: trestle opt %s -tf-replicate-invariant-op-hoisting | FileCheck %s --check-prefix=OPS

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>

// READ-LABEL: @reads
// READ-NEXT: "tf.ReadVariableOp"(%arg0)
// READ-NEXT: tf_device.replicate
// READ-NEXT: "tf.ReadVariableOp"(%arg1)
func.func @reads(%on_host: !v {tf.device = "/device:CPU:0"}, %on_tpu: !v {tf.device = "/device:TPU:0"}) {
  %y:4 = tf_device.replicate {n = 2 : i32} {
    %0 = "tf.ReadVariableOp"(%on_tpu) : (!v) -> !f
    %1 = "tf.ReadVariableOp"(%on_host) : (!v) -> !f
    tf_device.return %0, %1 : !f, !f
  }
  return
}

// WRITE-LABEL: @writes
// WRITE-NEXT: %[[Y:.*]]:2 = tf_device.replicate({{.*}} as %[[X:.*]]: tensor<f32>)
// WRITE-NEXT: "tf.AssignVariableOp"(%arg0, %[[X]])
// WRITE-NEXT: %[[OLD:.*]] = "tf.ReadVariableOp"
// WRITE-NEXT: tf_device.return %[[OLD]]
// WRITE: "tf.AssignVariableOp"(%arg0, %[[Y]]#0)
func.func @writes(%v: !v, %a: !f, %b: !f) {
  tf_device.replicate([%a, %b] as %x: !f) {n = 2 : i32} {
    "tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()
    %old = "tf.ReadVariableOp"(%v) : (!v) -> !f
    "tf.AssignVariableOp"(%v, %old) : (!v, !f) -> ()
    tf_device.return
  }
  return
}

// OPS-LABEL: @shapes
// OPS-NEXT: %[[SHAPE:.*]] = "tf.Shape"(%arg0)
// OPS-NEXT: "tf.Neg"(%[[SHAPE]])
// OPS-NEXT: tf_device.replicate
// OPS-NEXT: "tf.Abs"(%[[SHAPE]]) {device = "CORE"}
func.func @shapes(%a: tensor<?xf32>, %b: tensor<?xf32>) {
  tf_device.replicate([%a, %b] as %x: tensor<?xf32>) {n = 2 : i32, devices = {CORE = ["/TPU:0", "/TPU:1"]}} {
    %0 = "tf.Shape"(%x) : (tensor<?xf32>) -> tensor<1xi32>
    %1 = "tf.Abs"(%0) {device = "CORE"} : (tensor<1xi32>) -> tensor<1xi32>
    %2 = "tf.Neg"(%0) : (tensor<1xi32>) -> tensor<1xi32>
    tf_device.return
  }
  return
}
