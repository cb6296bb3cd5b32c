// RUN: trestle opt %s -exec-form-quantized-layers | FileCheck %s
!in = !quant.uniform<i8:f32, 0.5:3>
!out = !quant.uniform<i8:f32, 0.25:-8>
!filter = tensor<2x3x3x2x!quant.uniform<i8:f32:0, {1.0, 4.0}>>
!wide = tensor<1x2x!quant.uniform<i16:f32, 0.5>>
!matrix = tensor<2x2x!quant.uniform<i8:f32, 1.0>>

// CHECK-LABEL: @block
// CHECK: %[[SCALES:.*]] = "exec.const"() <{value = dense<[2.000000e+00, 8.000000e+00]>
// CHECK: %[[Y:.*]] = "exec.quantized_conv"(%arg0, %{{.*}}, %[[SCALES]], %{{.*}}, %arg0)
// CHECK-SAME: levels = [3, 0, -8, -8, 16]
// CHECK-SAME: padding = "EXPLICIT", pads = [1, 1, 1, 1]
// CHECK-SAME: sum_factors = [5.000000e-01 : f32, 1.000000e+00 : f32], sum_levels = [3, 3, -128, 127]
// CHECK-NEXT: return %[[Y]]
func.func @block(%x: tensor<1x4x4x2x!in>) -> tensor<1x4x4x2x!in> {
  %amounts = arith.constant dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : tensor<4x2xi32>
  %w = "tfl.pseudo_qconst"() {qtype = !filter, value = dense<1> : tensor<2x3x3x2xi8>} : () -> !filter
  %b = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.pad"(%x, %amounts) : (tensor<1x4x4x2x!in>, tensor<4x2xi32>) -> tensor<1x6x6x2x!in>
  %1 = "tfl.conv_2d"(%0, %w, %b) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "RELU6", padding = "VALID", stride_h = 1 : i32, stride_w = 1 : i32} : (tensor<1x6x6x2x!in>, !filter, none) -> tensor<1x4x4x2x!out>
  %2 = "tfl.add"(%1, %x) {fused_activation_function = "NONE"} : (tensor<1x4x4x2x!out>, tensor<1x4x4x2x!in>) -> tensor<1x4x4x2x!in>
  return %2 : tensor<1x4x4x2x!in>
}

// CHECK-LABEL: @flattened
// CHECK: %[[ROWS:.*]] = "exec.reshape"(%arg0, %{{.*}}) {{.*}} -> tensor<6x2x!quant
// CHECK: "exec.quantized_conv"(%[[ROWS]],
func.func @flattened(%x: tensor<2x3x2x!in>) -> tensor<6x2x!out> {
  %w = "tfl.pseudo_qconst"() {qtype = !matrix, value = dense<1> : tensor<2x2xi8>} : () -> !matrix
  %b = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<2x3x2x!in>, !matrix, none) -> tensor<6x2x!out>
  return %0 : tensor<6x2x!out>
}

// CHECK-LABEL: @sixteen_bits
// CHECK: "tfl.fully_connected"
func.func @sixteen_bits(%x: !wide) -> !wide {
  %w = "tfl.pseudo_qconst"() {qtype = !matrix, value = dense<1> : tensor<2x2xi8>} : () -> !matrix
  %b = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (!wide, !matrix, none) -> !wide
  return %0 : !wide
}
