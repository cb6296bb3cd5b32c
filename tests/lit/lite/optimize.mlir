// RUN: trestle opt %s -tfl-optimize | FileCheck %s
// RUN: trestle opt %s -tfl-optimize=exact | FileCheck %s

// CHECK-LABEL: @bias_then_activation
// CHECK: %[[BIAS:.*]] = arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: %[[LAYER:.*]] = "tfl.fully_connected"(%arg0, %arg1, %[[BIAS]]) <{fused_activation_function = "RELU6"
// CHECK-NEXT: return %[[LAYER]]
func.func @bias_then_activation(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>) -> tensor<5x2xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %bias = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<5x3xf32>, tensor<2x3xf32>, none) -> tensor<5x2xf32>
  %1 = tfl.add(%0, %bias) {fused_activation_function = "NONE"} : (tensor<5x2xf32>, tensor<2xf32>) -> tensor<5x2xf32>
  %2 = "tfl.relu6"(%1) : (tensor<5x2xf32>) -> tensor<5x2xf32>
  return %2 : tensor<5x2xf32>
}

// A bias cannot go before an activation.
// CHECK-LABEL: @activation_then_bias
// CHECK: "tfl.fully_connected"
// CHECK-NEXT: tfl.add
func.func @activation_then_bias(%x: tensor<5x3xf32>, %w: tensor<2x3xf32>) -> tensor<5x2xf32> {
  %none = "tfl.no_value"() {value} : () -> none
  %bias = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "RELU", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<5x3xf32>, tensor<2x3xf32>, none) -> tensor<5x2xf32>
  %1 = tfl.add(%0, %bias) {fused_activation_function = "NONE"} : (tensor<5x2xf32>, tensor<2xf32>) -> tensor<5x2xf32>
  return %1 : tensor<5x2xf32>
}

// A layer's second result is a workspace, which none of its replacements would have.
// CHECK-LABEL: @layers_with_a_workspace
// CHECK-COUNT-3: :2 = "tfl.fully_connected"
func.func @layers_with_a_workspace(%column: tensor<4x1xf32>, %ids: tensor<4xi32>, %y: tensor<2x1xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>, tensor<2x2xf32>, tensor<8xf32>) {
  %none = "tfl.no_value"() {value} : () -> none
  %narrow = arith.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %wide = arith.constant dense<0.5> : tensor<2x6xf32>
  %six = arith.constant dense<6> : tensor<i32>
  %on = arith.constant dense<1.0> : tensor<f32>
  %off = arith.constant dense<0.0> : tensor<f32>
  %hot = "tfl.one_hot"(%ids, %six, %on, %off) {axis = -1 : i32} : (tensor<4xi32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<4x6xf32>
  %0:2 = "tfl.fully_connected"(%column, %narrow, %none) {fused_activation_function = "NONE", keep_num_dims = true, weights_format = "DEFAULT"} : (tensor<4x1xf32>, tensor<2x1xf32>, none) -> (tensor<4x2xf32>, tensor<8xf32>)
  %1:2 = "tfl.fully_connected"(%hot, %wide, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<4x6xf32>, tensor<2x6xf32>, none) -> (tensor<4x2xf32>, tensor<8xf32>)
  %2:2 = "tfl.fully_connected"(%narrow, %y, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<2x1xf32>, tensor<2x1xf32>, none) -> (tensor<2x2xf32>, tensor<8xf32>)
  return %0#0, %1#0, %2#0, %2#1 : tensor<4x2xf32>, tensor<4x2xf32>, tensor<2x2xf32>, tensor<8xf32>
}
