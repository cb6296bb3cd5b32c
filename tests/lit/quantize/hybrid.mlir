// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=2" -tfl-quantize="exact enable-dynamic-range-quantization" | FileCheck %s

// CHECK-LABEL: @pointwise
// CHECK: %[[W:.*]] = "tfl.pseudo_qconst"() {{.*}} : tensor<2x2xi8>
// CHECK: "tfl.fully_connected"(%arg0, %[[W]], {{.*}}asymmetric_quantize_inputs = true{{.*}}"RELU"{{.*}}keep_num_dims = true
func.func @pointwise(%x: tensor<1x3x3x2xf32>, %b: tensor<2xf32>) -> tensor<1x3x3x2xf32> {
  %w = arith.constant dense<[[[[1.0, 2.0]]], [[[3.0, 4.0]]]]> : tensor<2x1x1x2xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x3x3x2xf32>, tensor<2x1x1x2xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  return %0 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @unequal_scales
// CHECK: %[[W:.*]] = "tfl.pseudo_qconst"
// CHECK: "tfl.conv_2d"(%arg0, %[[W]],
func.func @unequal_scales(%x: tensor<1x3x3x1xf32>, %b: tensor<2xf32>) -> tensor<1x3x3x2xf32> {
  %w = arith.constant dense<[[[[1.0], [2.0]]], [[[3.0], [4.0]]]]> : tensor<2x1x2x1xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x3x3x1xf32>, tensor<2x1x2x1xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  return %0 : tensor<1x3x3x2xf32>
}

// CHECK-LABEL: @equal_scales
// CHECK: %[[W:.*]] = "tfl.dequantize"
// CHECK: "tfl.conv_2d"(%arg0, %[[W]],
func.func @equal_scales(%x: tensor<1x3x3x1xf32>, %b: tensor<2xf32>) -> tensor<1x3x3x2xf32> {
  %w = arith.constant dense<[[[[1.0], [4.0]]], [[[3.0], [4.0]]]]> : tensor<2x1x2x1xf32>
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x3x3x1xf32>, tensor<2x1x2x1xf32>, tensor<2xf32>) -> tensor<1x3x3x2xf32>
  return %0 : tensor<1x3x3x2xf32>
}
