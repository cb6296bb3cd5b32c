// RUN: trestle opt %s -stablehlo-raise-functions | FileCheck %s

// CHECK-LABEL: @logistic
// CHECK: %[[Y:.*]] = stablehlo.logistic %arg0
// CHECK: %[[OTHER:.*]] = stablehlo.divide
// CHECK: return %[[Y]], %[[OTHER]]
func.func @logistic(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %one = stablehlo.constant dense<1.0> : tensor<4xf32>
  %two = stablehlo.constant dense<2.0> : tensor<4xf32>
  %0 = stablehlo.negate %x : tensor<4xf32>
  %1 = stablehlo.exponential %0 : tensor<4xf32>
  %2 = stablehlo.add %one, %1 : tensor<4xf32>
  %3 = stablehlo.divide %one, %2 : tensor<4xf32>
  %4 = stablehlo.divide %two, %2 : tensor<4xf32>
  return %3, %4 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @maximum_in_another_layout
// CHECK: %[[X:.*]] = stablehlo.transpose %arg0, dims = [1, 0, 2]
// CHECK: %[[PEAK:.*]] = stablehlo.reduce(%[[X]] {{.*}} across dimensions = [2]
// CHECK: return %[[X]], %[[PEAK]]
func.func @maximum_in_another_layout(%x: tensor<2x3x4xf32>) -> (tensor<3x2x4xf32>, tensor<3x2xf32>) {
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %lowest) applies stablehlo.maximum across dimensions = [2]
      : (tensor<2x3x4xf32>, tensor<f32>) -> tensor<2x3xf32>
  %1 = stablehlo.broadcast_in_dim %lowest, dims = [] : (tensor<f32>) -> tensor<2x3xf32>
  %2 = stablehlo.maximum %1, %0 : tensor<2x3xf32>
  %3 = stablehlo.transpose %2, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %4 = stablehlo.transpose %x, dims = [1, 0, 2] : (tensor<2x3x4xf32>) -> tensor<3x2x4xf32>
  return %4, %3 : tensor<3x2x4xf32>, tensor<3x2xf32>
}
