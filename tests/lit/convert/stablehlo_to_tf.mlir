// RUN: trestle opt %s -stablehlo-to-tf --verify-numerics | FileCheck %s

// CHECK-LABEL: @functions
// CHECK-NEXT: "tf.Log1p"
// CHECK-NEXT: "tf.Erf"
func.func @functions(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.log_plus_one %x : tensor<3xf32>
  %1 = chlo.erf %0 : tensor<3xf32> -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: @scatter
// CHECK: %[[TOTALS:.*]] = "tf.UnsortedSegmentMax"
// CHECK: "tf.Maximum"(%{{.*}}, %[[TOTALS]])
func.func @scatter(%x: tensor<3x2xf32>, %updates: tensor<4x2xf32>) -> tensor<3x2xf32> {
  %rows = stablehlo.constant dense<[[2], [-1], [2], [3]]> : tensor<4x1xi32>
  %0 = "stablehlo.scatter"(%x, %rows, %updates) <{scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
      index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<3x2xf32>, tensor<4x1xi32>, tensor<4x2xf32>) -> tensor<3x2xf32>
  return %0 : tensor<3x2xf32>
}

// CHECK-LABEL: @running_product
// CHECK: "tf.Cumprod"
func.func @running_product(%x: tensor<5xf32>) -> tensor<5xf32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %0 = "stablehlo.reduce_window"(%x, %one) <{window_dimensions = array<i64: 5>,
      padding = dense<[[4, 0]]> : tensor<1x2xi64>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.multiply %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<5xf32>, tensor<f32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @ascending
// CHECK: "tf.Neg"
// CHECK: "tf.TopKV2"
// CHECK: "tf.GatherV2"
func.func @ascending(%x: tensor<2x5xf32>) -> tensor<2x5xf32> {
  %0 = "stablehlo.sort"(%x) <{dimension = 1 : i64}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %1 : tensor<i1>
  }) : (tensor<2x5xf32>) -> tensor<2x5xf32>
  return %0 : tensor<2x5xf32>
}
