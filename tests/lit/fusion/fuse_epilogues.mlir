// RUN: trestle opt %s -exec-fuse-epilogues -cse | FileCheck %s
!none = tensor<0xf32>
!t = tensor<?x2xf32>
!v = tensor<2xf32>

// CHECK-LABEL: @all_of_them
// CHECK: %[[SCALE:.*]] = "exec.const"() <{value = dense<[2.000000e+00, 3.000000e+00]>
// CHECK: %[[BIAS:.*]] = "exec.const"() <{value = dense<[4.000000e+00, 9.000000e+00]>
// CHECK: %[[Y:.*]] = "exec.fused_dense"(%arg0, %{{.*}}, %[[SCALE]], %[[BIAS]], %arg1) {{.*}}activation = ["tanh"]
// CHECK-NEXT: return %[[Y]]
func.func @all_of_them(%x: !t, %skip: !t) -> !t {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %k = "exec.const"() {value = dense<[2.0, 3.0]> : !v} : () -> !v
  %0 = "exec.fused_dense"(%x, %w, %none, %none) {depth_rank = 1} : (!t, tensor<2x2xf32>, !none, !none) -> !t
  %1 = "exec.add"(%k, %0) : (!v, !t) -> !t
  %2 = "exec.mul"(%1, %k) : (!t, !v) -> !t
  %3 = "exec.add"(%2, %skip) : (!t, !t) -> !t
  %4 = "exec.activate"(%3) {activation = ["tanh"]} : (!t) -> !t
  return %4 : !t
}

// CHECK-LABEL: @no_scale_after_a_residual
// CHECK: "exec.fused_dense"(%arg0, %{{.*}}, %arg0)
// CHECK-NEXT: exec.mul
func.func @no_scale_after_a_residual(%x: !t) -> !t {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %k = "exec.const"() {value = dense<[2.0, 3.0]> : !v} : () -> !v
  %0 = "exec.fused_dense"(%x, %w, %none, %none) {depth_rank = 1} : (!t, tensor<2x2xf32>, !none, !none) -> !t
  %1 = "exec.add"(%0, %x) : (!t, !t) -> !t
  %2 = "exec.mul"(%1, %k) : (!t, !v) -> !t
  return %2 : !t
}

// CHECK-LABEL: @not_for_each_channel
// CHECK: exec.mul
func.func @not_for_each_channel(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %k = "exec.const"() {value = dense<[[2.0], [3.0]]> : tensor<2x1xf32>} : () -> tensor<2x1xf32>
  %0 = "exec.fused_dense"(%x, %w, %none, %none) {depth_rank = 1} : (tensor<2x2xf32>, tensor<2x2xf32>, !none, !none) -> tensor<2x2xf32>
  %1 = "exec.mul"(%0, %k) : (tensor<2x2xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return %1 : tensor<2x2xf32>
}

// CHECK-LABEL: @sums_used_twice
// CHECK: exec.activate
func.func @sums_used_twice(%x: !t) -> (!t, !t) {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %0 = "exec.fused_dense"(%x, %w, %none, %none) {depth_rank = 1} : (!t, tensor<2x2xf32>, !none, !none) -> !t
  %1 = "exec.activate"(%0) {activation = ["tanh"]} : (!t) -> !t
  return %0, %1 : !t, !t
}
