// RUN: trestle opt %s -canonicalize | FileCheck %s --check-prefixes=CHECK,USUAL
// RUN: trestle opt %s -canonicalize=exact | FileCheck %s --check-prefixes=CHECK,EXACT

// CHECK-LABEL: @neutral
// CHECK-NEXT: arith.constant
// CHECK-NEXT: %[[CLIPPED:.*]] = tfl.mul(%arg0, {{.*}}"RELU"
// CHECK-NEXT: return %arg0, %[[CLIPPED]]
func.func @neutral(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %one = "tfl.pseudo_const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %0 = tfl.mul(%one, %x) {fused_activation_function = "NONE"} : (tensor<f32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = tfl.mul(%x, %one) {fused_activation_function = "RELU"} : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @times_zero
// USUAL: return %cst
// EXACT: tfl.mul
func.func @times_zero(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %0 = tfl.mul %x, %zero {fused_activation_function = "NONE"} : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @invariant
// CHECK-NEXT: "tfl.while"(%arg0)
// CHECK: tfl.add %arg2, %arg1
func.func @invariant(%start: tensor<i32>, %step: tensor<i32>) -> tensor<i32> {
  %0:2 = "tfl.while"(%start, %step) ({
  ^bb0(%i: tensor<i32>, %by: tensor<i32>):
    %go = tfl.less(%i, %by) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tfl.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %by: tensor<i32>):
    %next = tfl.add %i, %by {fused_activation_function = "NONE"} : tensor<i32>
    "tfl.yield"(%next, %by) : (tensor<i32>, tensor<i32>) -> ()
  }) : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>)
  return %0#0 : tensor<i32>
}
