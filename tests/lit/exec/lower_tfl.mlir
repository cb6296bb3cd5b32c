// RUN: trestle opt %s -exec-lower | FileCheck %s --implicit-check-not=tfl. --implicit-check-not='"tf.'
// RUN: trestle opt %s -exec-pipeline | FileCheck %s --check-prefix=FUSED
!image = tensor<1x5x5x128xf32>

// A large filter is not transposed. Adding the bias saturates, and a layer absorbs that.
// CHECK-LABEL: @convolutions
// CHECK: %[[SUMS:.*]] = "exec.fused_conv"(%arg0,
// CHECK-SAME: dilations = [1, 2]{{.*}}transposed = true{{.*}} tensor<128x3x2x128xf32>
// CHECK-NEXT: "exec.add"(%[[SUMS]], %{{.*}}) <{saturate = true}>
// CHECK: "exec.max"
// CHECK: "exec.transpose"
// CHECK: "exec.conv"
// FUSED-LABEL: @convolutions
// FUSED: "exec.fused_conv"(%arg0, {{.*}}<{activation = ["clamp", {{.*}}saturate = true
// FUSED: "exec.fused_conv"({{.*}}saturate = true
// FUSED-NEXT: return
func.func @convolutions(%x: !image) -> !image {
  %large = arith.constant dense<1.0> : tensor<128x3x2x128xf32>
  %small = arith.constant dense<1.0> : tensor<128x1x1x128xf32>
  %bias = arith.constant dense<1.0> : tensor<128xf32>
  %0 = "tfl.conv_2d"(%x, %large, %bias) {dilation_h_factor = 1 : i32, dilation_w_factor = 2 : i32, fused_activation_function = "RELU", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (!image, tensor<128x3x2x128xf32>, tensor<128xf32>) -> !image
  %none = "tfl.no_value"() {value} : () -> none
  %1 = "tfl.conv_2d"(%0, %small, %none) {dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32, fused_activation_function = "NONE", padding = "SAME", stride_h = 1 : i32, stride_w = 1 : i32} : (!image, tensor<128x1x1x128xf32>, none) -> !image
  return %1 : !image
}

// Floats saturate and integers wrap.
// CHECK-LABEL: @arithmetic
// CHECK-NEXT: "exec.div"(%arg0, %arg0) <{saturate = true}>
// CHECK-NEXT: "exec.mul"(%arg1, %arg1) :
// FUSED-LABEL: @arithmetic
// FUSED-NEXT: "exec.div"(%arg0, %arg0) <{saturate = true}>
func.func @arithmetic(%x: tensor<4xf32>, %n: tensor<4xi32>) -> (tensor<4xf32>, tensor<4xi32>) {
  %0 = tfl.div %x, %x {fused_activation_function = "NONE"} : tensor<4xf32>
  %1 = tfl.mul %n, %n {fused_activation_function = "NONE"} : tensor<4xi32>
  return %0, %1 : tensor<4xf32>, tensor<4xi32>
}

// A condition of one element is a scalar, since any other tensor would hold.
// CHECK-LABEL: @branch
// CHECK: %[[TEST:.*]] = "exec.reshape"(%arg0, {{.*}} -> tensor<i1>
// CHECK-NEXT: "exec.if"(%[[TEST]])
// CHECK: "exec.assign"
func.func @branch(%test: tensor<1xi1>, %x: tensor<f32>) {
  "tfl.if"(%test) ({
    %v = "tfl.var_handle"() {shared_name = "v"} : () -> tensor<!tf_type.resource>
    "tfl.assign_variable"(%v, %x) : (tensor<!tf_type.resource>, tensor<f32>) -> ()
    "tfl.yield"() : () -> ()
  }, {}) : (tensor<1xi1>) -> ()
  return
}
