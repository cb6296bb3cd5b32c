// RUN: trestle opt %s -tf-broadcast-fold | FileCheck %s

// One of the two must stay, to give the result its shape.
// CHECK-LABEL: @same_axis_twice
// CHECK: "tf.BroadcastTo"
// CHECK-NEXT: "tf.Sub"
// CHECK-NOT: "tf.BroadcastTo"
func.func @same_axis_twice(%a: tensor<3xf32>, %b: tensor<3xf32>, %shape: tensor<2xi32>) -> tensor<4x3xf32> {
  %0 = "tf.BroadcastTo"(%a, %shape) : (tensor<3xf32>, tensor<2xi32>) -> tensor<4x3xf32>
  %1 = "tf.BroadcastTo"(%b, %shape) : (tensor<3xf32>, tensor<2xi32>) -> tensor<4x3xf32>
  %2 = "tf.Sub"(%0, %1) : (tensor<4x3xf32>, tensor<4x3xf32>) -> tensor<4x3xf32>
  return %2 : tensor<4x3xf32>
}

// CHECK-LABEL: @rows_of_a_product
// CHECK-NEXT: "tf.BroadcastTo"
func.func @rows_of_a_product(%a: tensor<1x3xf32>, %b: tensor<2x3x3xf32>, %shape: tensor<3xi32>) -> tensor<2x3x3xf32> {
  %0 = "tf.BroadcastTo"(%a, %shape) : (tensor<1x3xf32>, tensor<3xi32>) -> tensor<2x3x3xf32>
  %1 = "tf.BatchMatMulV2"(%0, %b) : (tensor<2x3x3xf32>, tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  return %1 : tensor<2x3x3xf32>
}
