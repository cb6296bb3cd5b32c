// RUN: trestle opt %s -exec-skip-unread-pixels | FileCheck %s
!none = tensor<0xf32>
#window = dense<1.0> : tensor<3x3x4x4xf32>
#point = dense<2.0> : tensor<1x1x4x4xf32>
!image = tensor<?x8x8x4xf32>
!half = tensor<?x4x4x4xf32>

// The stride moves up to the first convolution that has a window, which keeps its padding.
// CHECK-LABEL: @block
// CHECK: %[[A:.*]] = "exec.fused_conv"(%arg0, {{.*}}padding = "EXPLICIT", pads = [1, 1, 1, 1], strides = [2, 2]{{.*}} -> tensor<?x4x4x4xf32>
// CHECK: %[[SKIP:.*]] = "exec.strided_slice"(%arg0, {{.*}} -> tensor<?x4x4x4xf32>
// CHECK-NEXT: "exec.fused_conv"(%[[A]], {{.*}}, %[[SKIP]]) {{.*}}strides = [1, 1]
// CHECK-NEXT: "exec.fused_conv"{{.*}}strides = [1, 1]
func.func @block(%x: !image) -> !half {
  %window = "exec.const"() {value = #window} : () -> tensor<3x3x4x4xf32>
  %point = "exec.const"() {value = #point} : () -> tensor<1x1x4x4xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %0 = "exec.fused_conv"(%x, %window, %none, %none) {groups = 1, strides = [1, 1], padding = "SAME"} : (!image, tensor<3x3x4x4xf32>, !none, !none) -> !image
  %1 = "exec.fused_conv"(%0, %point, %none, %none, %x) {groups = 1, strides = [1, 1], padding = "SAME"} : (!image, tensor<1x1x4x4xf32>, !none, !none, !image) -> !image
  %2 = "exec.fused_conv"(%1, %point, %none, %none) {groups = 1, strides = [2, 2], padding = "VALID"} : (!image, tensor<1x1x4x4xf32>, !none, !none) -> !half
  return %2 : !half
}

// CHECK-LABEL: @read_elsewhere
// CHECK: "exec.fused_conv"{{.*}}strides = [1, 1]
// CHECK-NEXT: "exec.fused_conv"{{.*}}strides = [2, 2]
func.func @read_elsewhere(%x: !image) -> (!image, !half) {
  %window = "exec.const"() {value = #window} : () -> tensor<3x3x4x4xf32>
  %point = "exec.const"() {value = #point} : () -> tensor<1x1x4x4xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %0 = "exec.fused_conv"(%x, %window, %none, %none) {groups = 1, strides = [1, 1], padding = "SAME"} : (!image, tensor<3x3x4x4xf32>, !none, !none) -> !image
  %1 = "exec.fused_conv"(%0, %point, %none, %none) {groups = 1, strides = [2, 2], padding = "VALID"} : (!image, tensor<1x1x4x4xf32>, !none, !none) -> !half
  return %0, %1 : !image, !half
}
