// RUN: trestle opt %s -exec-form-device-programs=replicas=2 -exec-keep-on-device | FileCheck %s
// RUN: trestle opt %s -exec-form-device-programs | FileCheck %s --check-prefix=APART

!t = tensor<4xf32>
!v = tensor<!tf_type.resource<!t>>

// The sum is in the program. What the host prints is fetched, and the new weights are not.
// CHECK: %[[W:.*]] = "exec.read_for_device"(%arg1)
// CHECK: %[[OUT:.*]]:2 = "exec.offload"({{.*}}%[[W]]{{.*}}kept = [0, 1]{{.*}}CrossReplicaSum{{.*}}replicas = 2
// CHECK: "exec.assign_from_device"(%arg1, %[[OUT]]#1)
// CHECK: "tf.AsString"(%[[OUT]]#0)

// APART: "exec.offload"
// APART: = "tf.CrossReplicaSum"
// APART: "exec.offload"
func.func @main(%x: !t, %v: !v) -> tensor<4x!tf_type.string> {
  %both = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %w = "tf.ReadVariableOp"(%v) : (!v) -> !t
  %y = "tf.Mul"(%x, %w) : (!t, !t) -> !t
  %total = "tf.CrossReplicaSum"(%y, %both) : (!t, tensor<1x2xi32>) -> !t
  %new = "tf.Sub"(%w, %total) : (!t, !t) -> !t
  "tf.AssignVariableOp"(%v, %new) : (!v, !t) -> ()
  %text = "tf.AsString"(%y) : (!t) -> tensor<4x!tf_type.string>
  return %text : tensor<4x!tf_type.string>
}
