// RUN: trestle opt %s -tfl-form-dense-layers | FileCheck %s

// CHECK-LABEL: @one_matrix
// CHECK: %[[W:.*]] = arith.constant dense<{{.*}}> : tensor<3x2xf32>
// CHECK: "tfl.fully_connected"(%arg0, %[[W]], {{.*}} keep_num_dims = true{{.*}} -> tensor<?x5x3xf32>
func.func @one_matrix(%x: tensor<?x5x2xf32>) -> tensor<?x5x3xf32> {
  %w = arith.constant dense<[[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]]> : tensor<1x3x2xf32>
  %y = "tfl.batch_matmul"(%x, %w) {adj_y = true} : (tensor<?x5x2xf32>, tensor<1x3x2xf32>) -> tensor<?x5x3xf32>
  return %y : tensor<?x5x3xf32>
}

// CHECK-LABEL: @several_matrices
// CHECK: "tfl.batch_matmul"
func.func @several_matrices(%x: tensor<4x5x2xf32>) -> tensor<4x5x3xf32> {
  %w = arith.constant dense<1.0> : tensor<4x3x2xf32>
  %y = "tfl.batch_matmul"(%x, %w) {adj_y = true} : (tensor<4x5x2xf32>, tensor<4x3x2xf32>) -> tensor<4x5x3xf32>
  return %y : tensor<4x5x3xf32>
}

// CHECK-LABEL: @raises_the_rank
// CHECK: "tfl.batch_matmul"
func.func @raises_the_rank(%x: tensor<5x2xf32>) -> tensor<1x5x3xf32> {
  %w = arith.constant dense<1.0> : tensor<1x3x2xf32>
  %y = "tfl.batch_matmul"(%x, %w) {adj_y = true} : (tensor<5x2xf32>, tensor<1x3x2xf32>) -> tensor<1x5x3xf32>
  return %y : tensor<1x5x3xf32>
}
