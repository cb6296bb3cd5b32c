// RUN: trestle opt %s -exec-lower -canonicalize | FileCheck %s
// RUN: trestle opt %s -exec-pipeline | FileCheck %s --check-prefix=FUSED
// RUN: trestle opt %s -exec-lower=keep-stablehlo | FileCheck %s --check-prefix=KEPT

// KEPT-LABEL: @layer
// KEPT-NOT: exec.
// KEPT-LABEL: @open_batch
// KEPT: stablehlo.negate

// The broadcast becomes implicit.
// CHECK-LABEL: @layer
// CHECK: %[[PRODUCT:.*]] = "exec.matmul"(%arg0, %arg1) <{transpose_b = true}>
// CHECK-NOT: exec.broadcast
// CHECK: "exec.add"(%[[PRODUCT]], %{{.*}})
func.func @layer(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [1]
      : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  %1 = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<4xf32>) -> tensor<2x4xf32>
  %2 = stablehlo.add %0, %1 : tensor<2x4xf32>
  return %2 : tensor<2x4xf32>
}

func.func @open_batch(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = stablehlo.negate %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// A region that no kernel knows is applied to halves of the tensor.
// CHECK-LABEL: @unknown_combiner
// CHECK-NOT: exec.reduce
// CHECK-COUNT-3: "exec.xor"
func.func @unknown_combiner(%x: tensor<4xi32>, %start: tensor<i32>) -> tensor<i32> {
  %0 = stablehlo.reduce(%x init: %start) applies stablehlo.xor across dimensions = [0]
      : (tensor<4xi32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// FUSED-LABEL: @mean
// FUSED: %[[MEAN:.*]] = "exec.reduce"(%arg0, %{{.*}}) <{combiner = "mean", keep_dims = true}>
// FUSED-NEXT: return %[[MEAN]]
func.func @mean(%x: tensor<2x5xf32>) -> tensor<2x1xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %five = stablehlo.constant dense<5.0> : tensor<2x1xf32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<2x5xf32>, tensor<f32>) -> tensor<2xf32>
  %1 = stablehlo.broadcast_in_dim %0, dims = [0] : (tensor<2xf32>) -> tensor<2x1xf32>
  %2 = stablehlo.divide %1, %five : tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// FUSED-LABEL: @unbiased
// FUSED: combiner = "add"
func.func @unbiased(%x: tensor<5xf32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %four = stablehlo.constant dense<4.0> : tensor<f32>
  %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<5xf32>, tensor<f32>) -> tensor<f32>
  %1 = stablehlo.divide %0, %four : tensor<f32>
  return %1 : tensor<f32>
}
