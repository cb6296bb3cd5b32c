// RUN: trestle opt %s -split-input-file -tfl-legalize-hlo -tfl-legalize-tf -tfl-optimize=exact -tfl-runtime-verify -verify-diagnostics | FileCheck %s

// The counts are those of one channel of one image.
// CHECK-LABEL: @average_by_spread_counts
// CHECK-NEXT: "tfl.average_pool_2d"(%arg0) {{.*}}padding = "SAME"
// CHECK-NEXT: return
func.func @average_by_spread_counts(%x: tensor<2x5x5x3xf32>) -> tensor<2x5x5x3xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %ones = stablehlo.constant dense<1.0> : tensor<1x5x5x1xf32>
  %sums = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {padding = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi64>, window_dimensions = array<i64: 1, 3, 3, 1>} : (tensor<2x5x5x3xf32>, tensor<f32>) -> tensor<2x5x5x3xf32>
  %counts = "stablehlo.reduce_window"(%ones, %zero) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %c = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %c : tensor<f32>
  }) {padding = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi64>, window_dimensions = array<i64: 1, 3, 3, 1>} : (tensor<1x5x5x1xf32>, tensor<f32>) -> tensor<1x5x5x1xf32>
  %spread = stablehlo.broadcast_in_dim %counts, dims = [0, 1, 2, 3] : (tensor<1x5x5x1xf32>) -> tensor<2x5x5x3xf32>
  %mean = stablehlo.divide %sums, %spread : tensor<2x5x5x3xf32>
  return %mean : tensor<2x5x5x3xf32>
}

// -----

// CHECK-LABEL: @layer_between_reshapes
// CHECK-NOT: tfl.reshape
// CHECK: "tfl.fully_connected"(%arg0, {{.*}} -> tensor<6x2xf32>
// CHECK-NEXT: return
func.func @layer_between_reshapes(%x: tensor<6x3xf32>) -> tensor<6x2xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %apart = arith.constant dense<[2, 3, 3]> : tensor<3xi32>
  %joined = arith.constant dense<[6, 2]> : tensor<2xi32>
  %0 = "tfl.reshape"(%x, %apart) : (tensor<6x3xf32>, tensor<3xi32>) -> tensor<2x3x3xf32>
  %1 = "tfl.fully_connected"(%0, %w, %none) {fused_activation_function = "NONE", keep_num_dims = true, weights_format = "DEFAULT"} : (tensor<2x3x3xf32>, tensor<2x3xf32>, none) -> tensor<2x3x2xf32>
  %2 = "tfl.reshape"(%1, %joined) : (tensor<2x3x2xf32>, tensor<2xi32>) -> tensor<6x2xf32>
  return %2 : tensor<6x2xf32>
}

// -----

!fine = tensor<2x!quant.uniform<i8:f32, 0.5>>
!coarse = tensor<2x!quant.uniform<i8:f32, 4.0>>
func.func @join_of_other_scales(%a: !fine, %b: !coarse) -> tensor<4x!quant.uniform<i8:f32, 0.5>> {
  // expected-error @+1 {{violate the same scale constraint}}
  %0 = "tfl.concatenation"(%a, %b) {axis = 0 : i32, fused_activation_function = "NONE"} : (!fine, !coarse) -> tensor<4x!quant.uniform<i8:f32, 0.5>>
  return %0 : tensor<4x!quant.uniform<i8:f32, 0.5>>
}
