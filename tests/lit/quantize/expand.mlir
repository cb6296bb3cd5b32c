// RUN: trestle opt %s -tfl-expand-quantization | FileCheck %s
!e = !quant.uniform<i8:f32, 0.5:3>

// All three keep to the stored integers, and only the average is taken in floats.
// CHECK-LABEL: @images
// CHECK: %[[ZERO:.*]] = "tf.Const"() <{value = dense<3> : tensor<i8>}>
// CHECK-NEXT: %[[PADDED:.*]] = "tfl.padv2"(%arg0, %{{.*}}, %[[ZERO]])
// CHECK-NEXT: %[[MOST:.*]] = "tfl.max_pool_2d"(%[[PADDED]]) {{.*}} -> tensor<1x2x2x1xi8>
// CHECK-NEXT: %[[FLOATS:.*]] = "tf.Cast"(%[[MOST]])
// CHECK-NEXT: "tfl.average_pool_2d"(%[[FLOATS]])
// CHECK: %[[WHOLE:.*]] = "tf.Round"
// CHECK-NEXT: "tf.Cast"(%[[WHOLE]]) {{.*}} -> tensor<1x1x1x1xi8>
func.func @images(%x: tensor<1x3x3x1x!e>) -> tensor<1x1x1x1x!e> {
  %amounts = arith.constant dense<[[0, 0], [1, 0], [1, 0], [0, 0]]> : tensor<4x2xi32>
  %0 = "tfl.pad"(%x, %amounts) : (tensor<1x3x3x1x!e>, tensor<4x2xi32>) -> tensor<1x4x4x1x!e>
  %1 = "tfl.max_pool_2d"(%0) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<1x4x4x1x!e>) -> tensor<1x2x2x1x!e>
  %2 = "tfl.average_pool_2d"(%1) {filter_height = 2 : i32, filter_width = 2 : i32, fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 2 : i32} : (tensor<1x2x2x1x!e>) -> tensor<1x1x1x1x!e>
  return %2 : tensor<1x1x1x1x!e>
}
