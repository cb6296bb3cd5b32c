// RUN: trestle opt %s -exec-fold-transposes -cse | FileCheck %s
!order = tensor<4xi32>
!tokens = tensor<?x5x2x8xf32>
!heads = tensor<?x2x5x8xf32>
!scores = tensor<?x2x5x5xf32>

// CHECK-LABEL: @both_operands
// CHECK-NEXT: "exec.einsum"(%arg0, %arg1) <{equation = "...cbe,...dbe->...bcd"}>
// CHECK-NEXT: return
func.func @both_operands(%q: !tokens, %k: !tokens) -> !scores {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.transpose"(%q, %order) : (!tokens, !order) -> !heads
  %1 = "exec.transpose"(%k, %order) : (!tokens, !order) -> !heads
  %2 = "exec.matmul"(%0, %1) {transpose_b = true} : (!heads, !heads) -> !scores
  return %2 : !scores
}

// CHECK-LABEL: @result
// CHECK-NEXT: "exec.einsum"(%arg0, %arg1) <{equation = "...bce,...bed->...cbd"}>
// CHECK-NEXT: return
func.func @result(%weights: !scores, %v: !heads) -> !tokens {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.matmul"(%weights, %v) : (!scores, !heads) -> !heads
  %1 = "exec.transpose"(%0, %order) : (!heads, !order) -> !tokens
  return %1 : !tokens
}

// CHECK-LABEL: @broadcast_axis_gets_its_own_letter
// CHECK-NEXT: "exec.einsum"(%arg0, %arg1) <{equation = "...cbe,...Bde->...bcd"}>
func.func @broadcast_axis_gets_its_own_letter(%q: !tokens, %k: tensor<?x1x5x8xf32>) -> !scores {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.transpose"(%q, %order) : (!tokens, !order) -> !heads
  %1 = "exec.matmul"(%0, %k) {transpose_b = true} : (!heads, tensor<?x1x5x8xf32>) -> !scores
  return %1 : !scores
}

// CHECK-LABEL: @axis_that_may_be_broadcast
// CHECK: exec.transpose
// CHECK-NEXT: exec.matmul
func.func @axis_that_may_be_broadcast(%q: !tokens, %k: tensor<?x?x5x8xf32>) -> !scores {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.transpose"(%q, %order) : (!tokens, !order) -> !heads
  %1 = "exec.matmul"(%0, %k) {transpose_b = true} : (!heads, tensor<?x?x5x8xf32>) -> !scores
  return %1 : !scores
}

// CHECK-LABEL: @transpose_is_wanted
// CHECK: exec.transpose
// CHECK-NEXT: exec.matmul
func.func @transpose_is_wanted(%q: !tokens, %k: !heads) -> (!scores, !heads) {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.transpose"(%q, %order) : (!tokens, !order) -> !heads
  %1 = "exec.matmul"(%0, %k) {transpose_b = true} : (!heads, !heads) -> !scores
  return %1, %0 : !scores, !heads
}

// CHECK-LABEL: @batch_would_be_innermost
// CHECK: exec.matmul
// CHECK-NEXT: exec.transpose
func.func @batch_would_be_innermost(%weights: !scores, %v: !heads) -> tensor<?x5x8x2xf32> {
  %order = "exec.const"() {value = dense<[0, 2, 3, 1]> : !order} : () -> !order
  %0 = "exec.matmul"(%weights, %v) : (!scores, !heads) -> !heads
  %1 = "exec.transpose"(%0, %order) : (!heads, !order) -> tensor<?x5x8x2xf32>
  return %1 : tensor<?x5x8x2xf32>
}

// CHECK-LABEL: @scale_between
// CHECK-NEXT: %[[Y:.*]] = "exec.einsum"(%arg0, %arg1) <{equation = "...bce,...bed->...cbd"}>
// CHECK-NEXT: %[[SCALED:.*]] = "exec.mul"(%arg2, %[[Y]]) {{.*}} -> tensor<?x5x2x8xf32>
// CHECK-NEXT: return %[[SCALED]]
func.func @scale_between(%weights: !scores, %v: !heads, %scale: tensor<f32>) -> !tokens {
  %order = "exec.const"() {value = dense<[0, 2, 1, 3]> : !order} : () -> !order
  %0 = "exec.matmul"(%weights, %v) : (!scores, !heads) -> !heads
  %1 = "exec.mul"(%scale, %0) : (tensor<f32>, !heads) -> !heads
  %2 = "exec.transpose"(%1, %order) : (!heads, !order) -> !tokens
  return %2 : !tokens
}
