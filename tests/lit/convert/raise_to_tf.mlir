// RUN: trestle opt %s -tfl-expand-quantization -tfl-raise-to-tf | FileCheck %s --implicit-check-not=quant.uniform

// CHECK-LABEL: func @convolution
// CHECK: %[[FILTER:.*]] = "tf.Transpose"(%arg1{{.*}} -> tensor<3x3x2x4xf32>
// CHECK: %[[CONV:.*]] = "tf.Conv2D"(%arg0, %[[FILTER]]) <{dilations = [1, 1, 1, 1], padding = "SAME", strides = [1, 2, 1, 1]}>
// CHECK: %[[SUM:.*]] = "tf.AddV2"(%[[CONV]], %arg2)
// CHECK: %[[POSITIVE:.*]] = "tf.Relu"(%[[SUM]])
// CHECK: "tf.Minimum"(%[[POSITIVE]],
func.func @convolution(%x: tensor<1x8x8x2xf32>, %w: tensor<4x3x3x2xf32>, %b: tensor<4xf32>) -> tensor<1x4x8x4xf32> {
  %0 = "tfl.conv_2d"(%x, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU6", padding = "SAME", stride_h = 2 : i32, stride_w = 1 : i32} : (tensor<1x8x8x2xf32>, tensor<4x3x3x2xf32>, tensor<4xf32>) -> tensor<1x4x8x4xf32>
  return %0 : tensor<1x4x8x4xf32>
}

!in = !quant.uniform<i8:f32, 0.5:3>
!out = !quant.uniform<i8:f32, 0.0078125>

// The reshape moves integers, and only the tanh computes in floats.
// CHECK-LABEL: func @quantized(%arg0: tensor<2x2xi8>) -> tensor<4xi8>
// CHECK: "tf.Reshape"{{.*}} -> tensor<4xi8>
// CHECK: "tf.Cast"{{.*}} -> tensor<4xf32>
// CHECK: "tf.Tanh"
// CHECK: "tf.Cast"{{.*}} -> tensor<4xi8>
func.func @quantized(%x: tensor<2x2x!in>) -> tensor<4x!out> {
  %shape = arith.constant dense<4> : tensor<1xi32>
  %0 = "tfl.reshape"(%x, %shape) : (tensor<2x2x!in>, tensor<1xi32>) -> tensor<4x!in>
  %1 = "tfl.tanh"(%0) : (tensor<4x!in>) -> tensor<4x!out>
  return %1 : tensor<4x!out>
}

// CHECK-LABEL: func @custom
// CHECK-NEXT: "tfl.custom"
func.func @custom(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tfl.custom"(%x) {custom_code = "Mine", custom_option = #tfl<const_bytes : "0x">} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
