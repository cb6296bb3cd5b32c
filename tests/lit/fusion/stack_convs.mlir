// RUN: trestle opt %s -exec-stack-convs | FileCheck %s
!none = tensor<0xf32>
#widen = dense<1.0> : tensor<1x1x8x48xf32>
#narrow = dense<2.0> : tensor<1x1x48x8xf32>

// CHECK-LABEL: @large
// CHECK-NOT: exec.fused_conv
// CHECK: "exec.conv_stack"(%arg0, %{{.*}}, %arg0) {{.*}}1x1x8x48xf32{{.*}}1x1x48x8xf32
// CHECK-NEXT: return
func.func @large(%x: tensor<?x64x64x8xf32>) -> tensor<?x64x64x8xf32> {
  %widen = "exec.const"() {value = #widen} : () -> tensor<1x1x8x48xf32>
  %narrow = "exec.const"() {value = #narrow} : () -> tensor<1x1x48x8xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %0 = "exec.fused_conv"(%x, %widen, %none, %none) {groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<?x64x64x8xf32>, tensor<1x1x8x48xf32>, !none, !none) -> tensor<?x64x64x48xf32>
  %1 = "exec.fused_conv"(%0, %narrow, %none, %none, %x) {groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<?x64x64x48xf32>, tensor<1x1x48x8xf32>, !none, !none, tensor<?x64x64x8xf32>) -> tensor<?x64x64x8xf32>
  return %1 : tensor<?x64x64x8xf32>
}

// CHECK-LABEL: @small
// CHECK-NOT: exec.conv_stack
func.func @small(%x: tensor<1x7x7x8xf32>) -> tensor<1x7x7x8xf32> {
  %widen = "exec.const"() {value = #widen} : () -> tensor<1x1x8x48xf32>
  %narrow = "exec.const"() {value = #narrow} : () -> tensor<1x1x48x8xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %0 = "exec.fused_conv"(%x, %widen, %none, %none) {groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<1x7x7x8xf32>, tensor<1x1x8x48xf32>, !none, !none) -> tensor<1x7x7x48xf32>
  %1 = "exec.fused_conv"(%0, %narrow, %none, %none) {groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<1x7x7x48xf32>, tensor<1x1x48x8xf32>, !none, !none) -> tensor<1x7x7x8xf32>
  return %1 : tensor<1x7x7x8xf32>
}
