// RUN: trestle opt %s -tf-executor-break-up-islands | FileCheck %s
// RUN: trestle opt %s -tf-executor-split-into-island-per-op | FileCheck %s --check-prefix=SPLIT
// RUN: trestle opt %s -tf-executor-split-into-island-per-op -tf-executor-update-control-dependencies | FileCheck %s
// RUN: trestle opt %s -tf-executor-break-up-islands -tf-executor-island-coarsening | FileCheck %s --check-prefix=JOINED

// A write waits for the read before it, and the graph for the write. Arithmetic waits for nothing.
// CHECK: %[[OLD:.*]], %[[READ:.*]] = tf_executor.island wraps "tf.ReadVariableOp"
// CHECK-NEXT: %[[NEW:.*]], %{{.*}} = tf_executor.island wraps "tf.Exp"(%arg1)
// CHECK-NEXT: %[[WRITE:.*]] = tf_executor.island(%[[READ]]) wraps "tf.AssignVariableOp"(%arg0, %[[NEW]])
// CHECK-NEXT: tf_executor.fetch %[[OLD]], %[[WRITE]]

// SPLIT-COUNT-3: tf_executor.island wraps

// JOINED: tf_executor.island {
// JOINED-NEXT: "tf.ReadVariableOp"
// JOINED-NEXT: "tf.Exp"
// JOINED-NEXT: "tf.AssignVariableOp"
// JOINED-NOT: tf_executor.island
!variable = tensor<!tf_type.resource<tensor<f32>>>
func.func @exchange(%v: !variable, %x: tensor<f32>) -> tensor<f32> {
  %result = tf_executor.graph {
    %value, %done = tf_executor.island {
      %old = "tf.ReadVariableOp"(%v) : (!variable) -> tensor<f32>
      %new = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.AssignVariableOp"(%v, %new) : (!variable, tensor<f32>) -> ()
      tf_executor.yield %old : tensor<f32>
    }
    tf_executor.fetch %value : tensor<f32>
  }
  return %result : tensor<f32>
}
