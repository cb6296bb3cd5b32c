// RUN: trestle opt %s -split-input-file -verify-diagnostics -exec-lower -stablehlo-from-exec \
// RUN:   -canonicalize | FileCheck %s

// Broadcasts are spelled out, shapes fold, and assertions go.
// CHECK-LABEL: @shapes
// CHECK-SAME: -> tensor<2x3xf32>
// CHECK-NEXT: %[[ROWS:.*]] = stablehlo.reshape %arg1 : (tensor<6xf32>) -> tensor<2x3xf32>
// CHECK-NEXT: %[[BIAS:.*]] = stablehlo.broadcast_in_dim %arg2, dims = [1]
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.add %[[ROWS]], %[[BIAS]]
// CHECK-NEXT: return %[[SUM]]
func.func @shapes(%like: tensor<2x3xi1>, %x: tensor<6xf32>, %b: tensor<3xf32>, %ok: tensor<i1>)
    -> tensor<*xf32> {
  "tf.Assert"(%ok, %x) : (tensor<i1>, tensor<6xf32>) -> ()
  %0 = "tf.Shape"(%like) : (tensor<2x3xi1>) -> tensor<?xi32>
  %1 = "tf.Reshape"(%x, %0) : (tensor<6xf32>, tensor<?xi32>) -> tensor<*xf32>
  %2 = "tf.AddV2"(%1, %b) : (tensor<*xf32>, tensor<3xf32>) -> tensor<*xf32>
  return %2 : tensor<*xf32>
}

// -----

// CHECK-LABEL: @convolution
// CHECK: stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]
// CHECK-SAME: stride = [2, 2], pad = {{\[}}[0, 1], [1, 1]]
// CHECK-SAME: HIGHEST
func.func @convolution(%x: tensor<1x8x7x2xf32>, %w: tensor<3x3x2x4xf32>) -> tensor<*xf32> {
  %0 = "tf.Conv2D"(%x, %w) {strides = [1, 2, 2, 1], padding = "SAME"}
      : (tensor<1x8x7x2xf32>, tensor<3x3x2x4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

// CHECK-LABEL: @loop
// CHECK: stablehlo.while
// CHECK: stablehlo.compare LT
// CHECK: stablehlo.multiply
func.func @loop(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %0 = "tf.WhileRegion"(%x) ({
  ^bb0(%a: tensor<f32>):
    %1 = "tf.Less"(%a, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    %1 = "tf.Mul"(%a, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"(%1) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

// expected-error @+1 {{static shape for the input 'arg0', which is 'tensor<?x3xf32>'; fix it with --shape or --batch}}
func.func @open_batch(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %0 = "tf.Softmax"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}

// -----

func.func @sized_by_data(%x: tensor<4xi1>) -> tensor<?x1xi64> {
  // expected-error @+1 {{'where' cannot be written as StableHLO: its shape depends on the values}}
  %0 = "tf.Where"(%x) : (tensor<4xi1>) -> tensor<?x1xi64>
  return %0 : tensor<?x1xi64>
}
