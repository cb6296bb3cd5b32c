// A scatter into a variable may have one number for all its updates. LiteRT's needs each.
// RUN: trestle convert %s -o %t.tflite
// RUN: trestle opt %s -tfl-pipeline --verify-numerics | FileCheck %s

// CHECK-NOT: "tf.
// CHECK: %[[UPDATES:.*]] = "tfl.broadcast_to"(%arg1,
// CHECK: "tfl.unsorted_segment_sum"(%[[UPDATES]],
// CHECK-NOT: "tf.
!variable = tensor<!tf_type.resource<tensor<4x3xf32>>>
func.func @main(%x: tensor<4x3xf32>, %number: tensor<f32>) -> tensor<4x3xf32> {
  %even = "tf.Const"() {value = dense<[0, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %late = "tf.Const"() {value = dense<[3, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %early = "tf.Const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !variable
  "tf.AssignVariableOp"(%v, %x) : (!variable, tensor<4x3xf32>) -> ()
  "tf.ResourceScatterUpdate"(%v, %even, %number) : (!variable, tensor<2xi32>, tensor<f32>) -> ()
  "tf.ResourceScatterAdd"(%v, %late, %number) : (!variable, tensor<2xi32>, tensor<f32>) -> ()
  "tf.ResourceScatterSub"(%v, %early, %number) : (!variable, tensor<2xi32>, tensor<f32>) -> ()
  %0 = "tf.ReadVariableOp"(%v) : (!variable) -> tensor<4x3xf32>
  return %0 : tensor<4x3xf32>
}
