// RUN: trestle opt %s -exec-fold-dilations -canonicalize | FileCheck %s
!image = tensor<1x5x5x2xf32>
!filter = tensor<3x3x2x2xf32>
!pads = tensor<4x2xi32>
!s = tensor<f32>

// CHECK-LABEL: @padding
// CHECK-NEXT: "exec.conv"(%arg0, %arg1) {{.*}}"EXPLICIT", pads = [0, 1, 2, 1]
// CHECK-NEXT: return
func.func @padding(%x: !image, %w: !filter) -> tensor<1x4x6x2xf32> {
  %pads = "exec.const"() {value = dense<[[0, 0], [0, 1], [2, 1], [0, 0]]> : !pads} : () -> !pads
  %zero = "exec.const"() {value = dense<0.0> : !s} : () -> !s
  %0 = "exec.pad"(%x, %pads, %zero) : (!image, !pads, !s) -> tensor<1x6x8x2xf32>
  %1 = "exec.conv"(%0, %w) {padding = "VALID", strides = [1, 1]} : (tensor<1x6x8x2xf32>, !filter) -> tensor<1x4x6x2xf32>
  return %1 : tensor<1x4x6x2xf32>
}

// CHECK-LABEL: @other_paddings
// CHECK-NOT: EXPLICIT
func.func @other_paddings(%x: !image, %w: !filter) -> (!image, !image, tensor<2x3x3x2xf32>) {
  %pads = "exec.const"() {value = dense<[[0, 0], [1, 1], [1, 1], [0, 0]]> : !pads} : () -> !pads
  %of_batch = "exec.const"() {value = dense<[[1, 0], [0, 0], [0, 0], [0, 0]]> : !pads} : () -> !pads
  %zero = "exec.const"() {value = dense<0.0> : !s} : () -> !s
  %one = "exec.const"() {value = dense<1.0> : !s} : () -> !s
  %0 = "exec.pad"(%x, %pads, %one) : (!image, !pads, !s) -> tensor<1x7x7x2xf32>
  %1 = "exec.conv"(%0, %w) {padding = "VALID", strides = [1, 1]} : (tensor<1x7x7x2xf32>, !filter) -> !image
  %2 = "exec.pad"(%x, %pads, %zero) {mode = "REFLECT"} : (!image, !pads, !s) -> tensor<1x7x7x2xf32>
  %3 = "exec.conv"(%2, %w) {padding = "VALID", strides = [1, 1]} : (tensor<1x7x7x2xf32>, !filter) -> !image
  %4 = "exec.pad"(%x, %of_batch, %zero) : (!image, !pads, !s) -> tensor<2x5x5x2xf32>
  %5 = "exec.conv"(%4, %w) {padding = "VALID", strides = [1, 1]} : (tensor<2x5x5x2xf32>, !filter) -> tensor<2x3x3x2xf32>
  return %1, %3, %5 : !image, !image, tensor<2x3x3x2xf32>
}

// CHECK-LABEL: @block_moves
// CHECK-NEXT: "exec.conv"(%arg0, %arg1) <{dilations = [2, 2], padding = "EXPLICIT", pads = [2, 2, 2, 2]
// CHECK-NEXT: return
func.func @block_moves(%x: !image, %w: !filter) -> !image {
  %pads = "exec.const"() {value = dense<[[0, 0], [2, 3], [2, 3], [0, 0]]> : !pads} : () -> !pads
  %zero = "exec.const"() {value = dense<0.0> : !s} : () -> !s
  %block = "exec.const"() {value = dense<2> : tensor<2xi32>} : () -> tensor<2xi32>
  %begin = "exec.const"() {value = dense<0> : tensor<4xi32>} : () -> tensor<4xi32>
  %size = "exec.const"() {value = dense<[1, 5, 5, 2]> : tensor<4xi32>} : () -> tensor<4xi32>
  %0 = "exec.pad"(%x, %pads, %zero) : (!image, !pads, !s) -> tensor<1x10x10x2xf32>
  %1 = "exec.space_to_batch"(%0, %block) : (tensor<1x10x10x2xf32>, tensor<2xi32>) -> tensor<4x5x5x2xf32>
  %2 = "exec.conv"(%1, %w) {padding = "VALID", strides = [1, 1]} : (tensor<4x5x5x2xf32>, !filter) -> tensor<4x3x3x2xf32>
  %3 = "exec.batch_to_space"(%2, %block) : (tensor<4x3x3x2xf32>, tensor<2xi32>) -> tensor<1x6x6x2xf32>
  %4 = "exec.slice"(%3, %begin, %size) : (tensor<1x6x6x2xf32>, tensor<4xi32>, tensor<4xi32>) -> !image
  return %4 : !image
}

// CHECK-LABEL: @strides_between_block_moves
// CHECK: exec.space_to_batch
// CHECK: exec.batch_to_space
func.func @strides_between_block_moves(%x: tensor<1x10x10x2xf32>, %w: !filter) -> tensor<1x4x4x2xf32> {
  %block = "exec.const"() {value = dense<2> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "exec.space_to_batch"(%x, %block) : (tensor<1x10x10x2xf32>, tensor<2xi32>) -> tensor<4x5x5x2xf32>
  %1 = "exec.conv"(%0, %w) {padding = "VALID", strides = [2, 2]} : (tensor<4x5x5x2xf32>, !filter) -> tensor<4x2x2x2xf32>
  %2 = "exec.batch_to_space"(%1, %block) : (tensor<4x2x2x2xf32>, tensor<2xi32>) -> tensor<1x4x4x2xf32>
  return %2 : tensor<1x4x4x2xf32>
}
