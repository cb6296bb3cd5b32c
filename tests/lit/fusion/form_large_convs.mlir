// RUN: trestle opt %s -exec-form-large-convs | FileCheck %s
!image = tensor<1x5x5x128xf32>

// CHECK: %[[SUMS:.*]] = "exec.fused_conv"(%arg0)
// CHECK-SAME: dilations = [1, 2], filter = {{.*}} tensor<128x3x2x128xf32>
// CHECK-SAME: transposed = true
// CHECK-NEXT: tfl.add(%[[SUMS]], %arg1) {{.*}}"RELU"
// A small filter is not worth it.
// CHECK-NEXT: tfl.conv_2d
func.func @main(%x: !image, %bias: tensor<128xf32>) -> !image {
  %large = arith.constant dense<1.0> : tensor<128x3x2x128xf32>
  %small = arith.constant dense<1.0> : tensor<128x1x1x128xf32>
  %0 = "tfl.conv_2d"(%x, %large, %bias) {dilation_h_factor = 1 : i32, dilation_w_factor = 2 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (!image, tensor<128x3x2x128xf32>, tensor<128xf32>) -> !image
  %1 = "tfl.conv_2d"(%0, %small, %bias) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (!image, tensor<128x1x1x128xf32>, tensor<128xf32>) -> !image
  return %1 : !image
}
