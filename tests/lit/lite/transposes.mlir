// RUN: trestle opt %s -tfl-push-transpose-through-ewise | FileCheck %s --check-prefix=PUSH
// RUN: trestle opt %s -tfl-optimize-batch-matmul | FileCheck %s --check-prefix=PRODUCT

// PUSH-LABEL: @difference
// PUSH: %[[SUB:.*]] = tfl.sub %arg0, %arg1 {{.*}} : tensor<2x3xf32>
// PUSH-NEXT: "tfl.transpose"(%[[SUB]],
func.func @difference(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %order = arith.constant dense<[1, 0]> : tensor<2xi32>
  %0 = "tfl.transpose"(%x, %order) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %1 = "tfl.transpose"(%y, %order) : (tensor<2x3xf32>, tensor<2xi32>) -> tensor<3x2xf32>
  %2 = tfl.sub %0, %1 {fused_activation_function = "NONE"} : tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

// PRODUCT-LABEL: @by_weights
// PRODUCT: "tfl.fully_connected"(%arg0, {{.*}}keep_num_dims = true{{.*}} (tensor<4x5x2xf32>, tensor<3x2xf32>, none)
func.func @by_weights(%x: tensor<4x5x2xf32>) -> tensor<4x5x3xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %0 = "tfl.batch_matmul"(%x, %w) {adj_x = false, adj_y = false} : (tensor<4x5x2xf32>, tensor<2x3xf32>) -> tensor<4x5x3xf32>
  return %0 : tensor<4x5x3xf32>
}
