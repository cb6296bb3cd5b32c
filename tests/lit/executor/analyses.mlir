// RUN: trestle opt %s -tf-test-resource-alias-analysis 2>&1 | FileCheck %s --check-prefix=ALIAS
// RUN: trestle opt %s -tf-test-side-effect-analysis 2>&1 | FileCheck %s --check-prefix=ORDER

// ALIAS: ID 0 : 0, 2
// ALIAS: ID 1 : 1
// ALIAS: ID 2 : 0, 2

// The read follows the write to its own variable, and not the other.
// ORDER: ID: 3
// ORDER: Successors: {5}
// ORDER: ID: 5
// ORDER: Predecessors: {3}
!variable = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %a = "tf.VarHandleOp"() {container = "", shared_name = "a"} : () -> !variable
  %b = "tf.VarHandleOp"() {container = "", shared_name = "b"} : () -> !variable
  %also_a = "tf.Identity"(%a) : (!variable) -> !variable
  "tf.AssignVariableOp"(%a, %x) : (!variable, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%b, %x) : (!variable, tensor<f32>) -> ()
  %y = "tf.ReadVariableOp"(%also_a) : (!variable) -> tensor<f32>
  return %y : tensor<f32>
}
