// RUN: trestle opt %s -tf-drop-unread-variables | FileCheck %s --implicit-check-not=log

// CHECK-LABEL: @write
// CHECK-NEXT: shared_name = "total"
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: return
func.func @write(%x: tensor<f32>) {
  %0 = "tf.VarHandleOp"() {shared_name = "log"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %1 = "tf.VarHandleOp"() {shared_name = "total"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  "tf.AssignVariableOp"(%0, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  "tf.AssignVariableOp"(%1, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  return
}

func.func @read() -> tensor<f32> {
  %0 = "tf.VarHandleOp"() {shared_name = "total"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  %1 = "tf.ReadVariableOp"(%0) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %1 : tensor<f32>
}
