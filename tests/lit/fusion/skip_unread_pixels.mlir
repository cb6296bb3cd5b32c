// RUN: trestle opt %s -exec-skip-unread-pixels | FileCheck %s
#window = dense<1.0> : tensor<3x3x4x4xf32>
#point = dense<2.0> : tensor<1x1x4x4xf32>
!image = tensor<?x8x8x4xf32>
!half = tensor<?x4x4x4xf32>

// The stride moves up to the first convolution that has a window, which keeps its padding.
// CHECK-LABEL: @block
// CHECK-NEXT: %[[A:.*]] = "exec.fused_conv"(%arg0) {{.*}}padding = "EXPLICIT", pads = [1, 1, 1, 1], strides = [2, 2]{{.*}} -> tensor<?x4x4x4xf32>
// CHECK: %[[SKIP:.*]] = "exec.strided_slice"(%arg0, {{.*}} -> tensor<?x4x4x4xf32>
// CHECK-NEXT: "exec.fused_conv"(%[[A]], %[[SKIP]]) {{.*}}strides = [1, 1]
// CHECK-NEXT: "exec.fused_conv"{{.*}}strides = [1, 1]
func.func @block(%x: !image) -> !half {
  %0 = "exec.fused_conv"(%x) {filter = #window, groups = 1, strides = [1, 1], padding = "SAME"} : (!image) -> !image
  %1 = "exec.fused_conv"(%0, %x) {filter = #point, groups = 1, strides = [1, 1], padding = "SAME"} : (!image, !image) -> !image
  %2 = "exec.fused_conv"(%1) {filter = #point, groups = 1, strides = [2, 2], padding = "VALID"} : (!image) -> !half
  return %2 : !half
}

// CHECK-LABEL: @read_elsewhere
// CHECK-NEXT: "exec.fused_conv"{{.*}}strides = [1, 1]
// CHECK-NEXT: "exec.fused_conv"{{.*}}strides = [2, 2]
func.func @read_elsewhere(%x: !image) -> (!image, !half) {
  %0 = "exec.fused_conv"(%x) {filter = #window, groups = 1, strides = [1, 1], padding = "SAME"} : (!image) -> !image
  %1 = "exec.fused_conv"(%0) {filter = #point, groups = 1, strides = [2, 2], padding = "VALID"} : (!image) -> !half
  return %0, %1 : !image, !half
}
