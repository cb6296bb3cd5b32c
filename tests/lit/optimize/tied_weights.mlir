// RUN: trestle opt %s -tfl-optimize | FileCheck %s

// To fold either multiplication into the filter would store the table twice.
// CHECK-LABEL: @tied
// CHECK: "tfl.gather"(%[[TABLE:[a-z_0-9]*]],
// CHECK: %[[X:.*]] = tfl.mul
// CHECK: "tfl.fully_connected"(%[[X]], %[[TABLE]],
// CHECK: tfl.mul
func.func @tied(%ids: tensor<3xi32>) -> tensor<3x2xf32> {
  %table = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %gains = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %bias = arith.constant dense<0.0> : tensor<2xf32>
  %0 = "tfl.gather"(%table, %ids) {axis = 0 : i32, batch_dims = 0 : i32} : (tensor<2x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
  %1 = "tfl.mul"(%0, %gains) {fused_activation_function = "NONE"} : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %2 = "tfl.fully_connected"(%1, %table, %bias) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %3 = "tfl.mul"(%2, %gains) {fused_activation_function = "NONE"} : (tensor<3x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  return %3 : tensor<3x2xf32>
}
