// RUN: trestle opt %s -tfl-prefer-micro-builtins | FileCheck %s

// CHECK-LABEL: @selections
// CHECK-NEXT: "tfl.select_v2"(%arg0, %arg2, %arg2)
// CHECK-NEXT: "tfl.select"(%arg1, %0, %arg2)
func.func @selections(%each: tensor<2x2xi1>, %rows: tensor<2xi1>, %x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "tfl.select"(%each, %x, %x) : (tensor<2x2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = "tfl.select"(%rows, %0, %x) : (tensor<2xi1>, tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @clamp
// CHECK-NEXT: %[[POSITIVE:.*]] = "tfl.relu"(%arg0)
// CHECK-NEXT: %[[ONE:.*]] = arith.constant dense<1.0
// CHECK-NEXT: tfl.mul(%[[POSITIVE]], %[[ONE]]) <{fused_activation_function = "RELU_N1_TO_1"}>
func.func @clamp(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tfl.relu_0_to_1"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
