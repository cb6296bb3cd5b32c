// RUN: trestle opt %s -exec-stack-convs | FileCheck %s
#widen = dense<1.0> : tensor<1x1x8x48xf32>
#narrow = dense<2.0> : tensor<1x1x48x8xf32>

// CHECK-LABEL: @large
// CHECK-NEXT: "exec.conv_stack"(%arg0, %arg0) {{.*}}1x1x8x48xf32{{.*}}1x1x48x8xf32
// CHECK-NEXT: return
func.func @large(%x: tensor<?x64x64x8xf32>) -> tensor<?x64x64x8xf32> {
  %0 = "exec.fused_conv"(%x) {filter = #widen, groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<?x64x64x8xf32>) -> tensor<?x64x64x48xf32>
  %1 = "exec.fused_conv"(%0, %x) {filter = #narrow, groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<?x64x64x48xf32>, tensor<?x64x64x8xf32>) -> tensor<?x64x64x8xf32>
  return %1 : tensor<?x64x64x8xf32>
}

// CHECK-LABEL: @small
// CHECK-NOT: exec.conv_stack
func.func @small(%x: tensor<1x7x7x8xf32>) -> tensor<1x7x7x8xf32> {
  %0 = "exec.fused_conv"(%x) {filter = #widen, groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<1x7x7x8xf32>) -> tensor<1x7x7x48xf32>
  %1 = "exec.fused_conv"(%0) {filter = #narrow, groups = 1, strides = [1, 1], padding = "SAME"} : (tensor<1x7x7x48xf32>) -> tensor<1x7x7x8xf32>
  return %1 : tensor<1x7x7x8xf32>
}
