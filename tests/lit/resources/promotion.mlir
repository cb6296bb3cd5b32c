// RUN: trestle opt %s -tf-promote-resources-to-args | FileCheck %s
// RUN: trestle opt %s -tf-promote-var-handles-to-args | FileCheck %s --check-prefix=HANDLES

// CHECK: @main(%arg0: tensor<f32> {tf.aliasing_output = 1 : i64, tf.resource_name = "count"}) -> (tensor<f32>, tensor<f32>)
// CHECK-NOT: VariableOp
// CHECK: %[[NEW:.*]] = "tf.Exp"(%arg0)
// CHECK: return %[[NEW]], %[[NEW]]
// HANDLES: @main(%arg0: tensor<!tf_type.resource<tensor<f32>>> {tf.resource_name = "count"})
// HANDLES-NOT: VarHandleOp
func.func @main() -> tensor<f32> {
  %v = "tf.VarHandleOp"() {container = "", shared_name = "count"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %old = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  %new = "tf.Exp"(%old) : (tensor<f32>) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %new) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  %again = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %again : tensor<f32>
}
