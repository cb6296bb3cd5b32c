// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-stack-ops-decomposition | FileCheck %s

// CHECK-LABEL: @main
// CHECK: "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<4x2xf32>>>
// CHECK-NOT: tf.Stack
// CHECK: "tf.XlaDynamicUpdateSlice"
// CHECK: "tf.Slice"
// CHECK-NOT: tf.Stack
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %room = "tf.Const"() {value = dense<4> : tensor<i32>} : () -> tensor<i32>
  %stack = "tf.StackV2"(%room) {elem_type = f32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %pushed = "tf.StackPushV2"(%stack, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  %top = "tf.StackPopV2"(%stack) : (tensor<!tf_type.resource>) -> tensor<2xf32>
  "tf.StackCloseV2"(%stack) : (tensor<!tf_type.resource>) -> ()
  return %top : tensor<2xf32>
}

// -----

func.func @main(%x: tensor<2xf32>, %room: tensor<i32>) {
  // expected-error @below {{unknown max element count}}
  %stack = "tf.StackV2"(%room) {elem_type = f32} : (tensor<i32>) -> tensor<!tf_type.resource>
  %pushed = "tf.StackPushV2"(%stack, %x) : (tensor<!tf_type.resource>, tensor<2xf32>) -> tensor<2xf32>
  return
}
