// RUN: trestle opt %s -tfl-expand-quantization | FileCheck %s --implicit-check-not=quant.uniform
!e = !quant.uniform<i8:f32, 0.5:3>

// All three keep to the stored integers, and only the average is taken in floats.
// CHECK-LABEL: @images
// CHECK: %[[ZERO:.*]] = "exec.const"() <{value = dense<3> : tensor<i8>}>
// CHECK-NEXT: %[[PADDED:.*]] = "tfl.padv2"(%arg0, %{{.*}}, %[[ZERO]])
// CHECK-NEXT: %[[MOST:.*]] = "tfl.max_pool_2d"(%[[PADDED]]) {{.*}} -> tensor<1x2x2x1xi8>
// CHECK-NEXT: %[[FLOATS:.*]] = "exec.cast"(%[[MOST]])
// CHECK-NEXT: "tfl.average_pool_2d"(%[[FLOATS]])
// CHECK-NEXT: "exec.round_away"
// CHECK: "exec.cast"({{.*}} -> tensor<1x1x1x1xi8>
func.func @images(%x: tensor<1x3x3x1x!e>) -> tensor<1x1x1x1x!e> {
  %amounts = arith.constant dense<[[0, 0], [1, 0], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %0 = "tfl.pad"(%x, %amounts) : (tensor<1x3x3x1x!e>, tensor<4x2xi32>) -> tensor<1x4x4x1x!e>
  %1 = "tfl.max_pool_2d"(%0) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<1x4x4x1x!e>) -> tensor<1x2x2x1x!e>
  %2 = "tfl.average_pool_2d"(%1) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<1x2x2x1x!e>) -> tensor<1x1x1x1x!e>
  return %2 : tensor<1x1x1x1x!e>
}

!old = tensor<1x2x!quant.uniform<u8:f32, 0.5:128>>

// A hybrid layer rounds each row of its input, and takes the bytes of old weights as signed.
// CHECK-LABEL: @hybrid
// CHECK: "exec.round_rows"(%arg0) <{asymmetric = false, row_rank = 1 : i64}>
// CHECK: %[[WEIGHTS:.*]] = "exec.const"() <{value = dense<{{\[}}[-5.000000e-01, 1.000000e+00]]>
// CHECK: "tfl.fully_connected"(%{{.*}}, %[[WEIGHTS]]
func.func @hybrid(%x: tensor<3x2xf32>) -> tensor<3x1xf32> {
  %w = "tfl.pseudo_qconst"() {qtype = !old, value = dense<[[-1, 2]]> : tensor<1x2xi8>} : () -> !old
  %none = "tfl.no_value"() {value} : () -> none
  %0 = "tfl.fully_connected"(%x, %w, %none) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<3x2xf32>, !old, none) -> tensor<3x1xf32>
  return %0 : tensor<3x1xf32>
}

!wide = tensor<4x!quant.uniform<i16:f32, 0.001>>

// CHECK-LABEL: @table
// CHECK: %[[BITS:.*]] = "exec.bitcast"(%arg0) {{.*}} -> tensor<4xui16>
// CHECK: "exec.gather"(%{{.*}}, %[[BITS]], %{{.*}}) : (tensor<65536xi16>
func.func @table(%x: !wide) -> !wide {
  %0 = "tfl.log"(%x) : (!wide) -> !wide
  return %0 : !wide
}
