// RUN: trestle opt %s -exec-form-device-programs | FileCheck %s

// The read goes ahead of the arithmetic that does not need it, so one program has all of that.
// CHECK-LABEL: @state
// CHECK: %[[W:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: %[[OUT:.*]]:2 = "exec.offload"(%arg0, %[[W]])
// CHECK-SAME: @main{{.*}}tf.Const{{.*}}tf.AddV2{{.*}}tf.Mul{{.*}}tf.Neg
// CHECK-NEXT: "tf.AssignVariableOp"(%arg1, %[[OUT]]#1)
// CHECK-NEXT: return %[[OUT]]#0
func.func @state(%x: tensor<?xf32>, %v: tensor<!tf_type.resource>) -> tensor<?xf32> {
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.AddV2"(%x, %one) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  %w = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource>) -> tensor<?xf32>
  %1 = "tf.Mul"(%0, %w) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %2 = "tf.Neg"(%1) : (tensor<?xf32>) -> tensor<?xf32>
  "tf.AssignVariableOp"(%v, %2) : (tensor<!tf_type.resource>, tensor<?xf32>) -> ()
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @no_such_op_there
// CHECK-NEXT: "exec.offload"{{.*}}tf.LogicalNot
// CHECK-NEXT: "tf.Where"
// CHECK-NEXT: "exec.offload"{{.*}}tf.Neg
// CHECK-NEXT: "tf.AsString"
func.func @no_such_op_there(%x: tensor<4xi1>) -> tensor<?x1x!tf_type.string> {
  %0 = "tf.LogicalNot"(%x) : (tensor<4xi1>) -> tensor<4xi1>
  %1 = "tf.Where"(%0) : (tensor<4xi1>) -> tensor<?x1xi64>
  %2 = "tf.Neg"(%1) : (tensor<?x1xi64>) -> tensor<?x1xi64>
  %3 = "tf.AsString"(%2) : (tensor<?x1xi64>) -> tensor<?x1x!tf_type.string>
  return %3 : tensor<?x1x!tf_type.string>
}

// A branch with state stays on the host, and its own arithmetic does not.
// CHECK-LABEL: @branches
// CHECK-NEXT: "tf.IfRegion"
// CHECK-NEXT: "exec.offload"(%arg1){{.*}}tf.Exp
// CHECK-NEXT: "tf.AssignVariableOp"
func.func @branches(%c: tensor<i1>, %x: tensor<f32>, %v: tensor<!tf_type.resource>) {
  "tf.IfRegion"(%c) ({
    %0 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.AssignVariableOp"(%v, %0) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = false} : (tensor<i1>) -> ()
  return
}
