// RUN: trestle opt %s -exec-fold-repeats -cse | FileCheck %s

// CHECK-LABEL: @repeated_heads
// CHECK-NOT: exec.tile
// CHECK: "exec.einsum"{{.*}}equation = "...ubd,...cd->...ubc"{{.*}} (tensor<2x3x1x4xf32>, tensor<2x?x4xf32>) -> tensor<2x3x1x?xf32>
// CHECK: "exec.reshape"{{.*}} -> tensor<6x1x?xf32>
func.func @repeated_heads(%q: tensor<6x1x4xf32>, %k: tensor<2x1x?x4xf32>) -> tensor<6x1x?xf32> {
  %times = "exec.const"() {value = dense<[1, 3, 1, 1]> : tensor<4xi64>} : () -> tensor<4xi64>
  %shape = "exec.const"() {value = dense<[6, -1, 4]> : tensor<3xi64>} : () -> tensor<3xi64>
  %0 = "exec.tile"(%k, %times) : (tensor<2x1x?x4xf32>, tensor<4xi64>) -> tensor<2x3x?x4xf32>
  %1 = "exec.reshape"(%0, %shape) : (tensor<2x3x?x4xf32>, tensor<3xi64>) -> tensor<6x?x4xf32>
  %y = "exec.matmul"(%q, %1) {transpose_b = true} : (tensor<6x1x4xf32>, tensor<6x?x4xf32>) -> tensor<6x1x?xf32>
  return %y : tensor<6x1x?xf32>
}

// CHECK-LABEL: @repeated_depth
// CHECK: exec.tile
// CHECK: exec.matmul
func.func @repeated_depth(%q: tensor<5x6xf32>, %k: tensor<2x1x4xf32>) -> tensor<5x4xf32> {
  %times = "exec.const"() {value = dense<[1, 3, 1]> : tensor<3xi64>} : () -> tensor<3xi64>
  %shape = "exec.const"() {value = dense<[6, 4]> : tensor<2xi64>} : () -> tensor<2xi64>
  %0 = "exec.tile"(%k, %times) : (tensor<2x1x4xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  %1 = "exec.reshape"(%0, %shape) : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<6x4xf32>
  %y = "exec.matmul"(%q, %1) : (tensor<5x6xf32>, tensor<6x4xf32>) -> tensor<5x4xf32>
  return %y : tensor<5x4xf32>
}
