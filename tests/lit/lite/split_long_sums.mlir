// RUN: trestle opt %s -tfl-split-long-sums | FileCheck %s

// CHECK-LABEL: @even_blocks_of_an_open_batch
// CHECK: "tfl.reshape"{{.*}} -> tensor<?x250x4000xf32>
// CHECK: "tfl.mean"{{.*}} -> tensor<?x250xf32>
// CHECK: "tfl.mean"{{.*}} -> tensor<?xf32>
func.func @even_blocks_of_an_open_batch(%x: tensor<?x1000000xf32>) -> tensor<?xf32> {
  %axes = arith.constant dense<1> : tensor<1xi32>
  %0 = "tfl.mean"(%x, %axes) {keep_dims = false} : (tensor<?x1000000xf32>, tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @a_prime_depth_is_padded
// CHECK-COUNT-2: "tfl.pad"
// CHECK: "tfl.batch_matmul"{{.*}} -> tensor<17x2x3xf32>
// CHECK: "tfl.sum"{{.*}} -> tensor<2x3xf32>
func.func @a_prime_depth_is_padded(%x: tensor<2x65537xf32>, %y: tensor<65537x3xf32>) -> tensor<2x3xf32> {
  %0 = "tfl.batch_matmul"(%x, %y) : (tensor<2x65537xf32>, tensor<65537x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: @a_short_sum_stays
// CHECK-NEXT: arith.constant
// CHECK-NEXT: "tfl.mean"
// CHECK-NEXT: return
func.func @a_short_sum_stays(%x: tensor<1x150x150x8xf32>) -> tensor<1x8xf32> {
  %axes = arith.constant dense<[1, 2]> : tensor<2xi32>
  %0 = "tfl.mean"(%x, %axes) {keep_dims = false} : (tensor<1x150x150x8xf32>, tensor<2xi32>) -> tensor<1x8xf32>
  return %0 : tensor<1x8xf32>
}
