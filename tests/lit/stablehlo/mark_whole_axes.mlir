// RUN: trestle opt %s -stablehlo-mark-whole-axes | FileCheck %s

// Twice the batch is another size, even though its type is the same.
// CHECK-LABEL: @slices
// CHECK: real_dynamic_slice {{.*}} {trestle.whole_open_axes}
// CHECK-NOT: trestle.whole_open_axes
func.func @slices(%x: tensor<?x8xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %b = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x8xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %b : (tensor<i32>) -> tensor<1xi32>
  %end = stablehlo.constant dense<8> : tensor<1xi32>
  %limit = stablehlo.concatenate %rows, %end, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %start = stablehlo.constant dense<[0, 4]> : tensor<2xi32>
  %steps = stablehlo.constant dense<1> : tensor<2xi32>
  %same = stablehlo.tanh %x : tensor<?x8xf32>
  %twice = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  %0 = stablehlo.real_dynamic_slice %same, %start, %limit, %steps
      : (tensor<?x8xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x4xf32>
  %1 = stablehlo.real_dynamic_slice %twice, %start, %limit, %steps
      : (tensor<?x8xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %0, %1 : tensor<?x4xf32>, tensor<?x4xf32>
}
