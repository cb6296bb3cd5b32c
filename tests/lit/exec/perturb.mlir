// RUN: trestle opt %s -exec-perturb | FileCheck %s

// CHECK-LABEL: @a_sum_gets_noise_on_both_sides
// CHECK: %[[TERMS:.*]] = "exec.perturb"(%arg0, %arg1)
// CHECK: %[[SUM:.*]] = "exec.matmul"(%[[TERMS]], %arg1)
// CHECK: %[[NOISY:.*]] = "exec.perturb"(%[[SUM]], %arg0, %arg1)
// CHECK: return %[[NOISY]]
func.func @a_sum_gets_noise_on_both_sides(%x: tensor<2x2xf32>, %w: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "exec.matmul"(%x, %w) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @exact_ops_get_none
// CHECK-NOT: exec.perturb
func.func @exact_ops_get_none(%x: tensor<2xf32>, %n: tensor<2xi32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %0 = "exec.floor"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "exec.max"(%0, %x) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %2 = "exec.mul"(%n, %n) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %1, %2 : tensor<2xf32>, tensor<2xi32>
}
