// RUN: trestle opt %s -exec-pipeline="unfused rows" | FileCheck %s
!x = tensor<?x8xf32>

// CHECK-LABEL: @dense(
// CHECK-SAME: exec.independent_rows
func.func @dense(%x: !x) -> !x {
  %w = "tf.Const"() {value = dense<2.0> : tensor<8x8xf32>} : () -> tensor<8x8xf32>
  %0 = "tf.MatMul"(%x, %w) : (!x, tensor<8x8xf32>) -> !x
  %1 = "tf.Softmax"(%0) : (!x) -> !x
  %2 = "tf.AddV2"(%1, %x) : (!x, !x) -> !x
  return %2 : !x
}

// The batch goes to another axis and back, and through a shape.
// CHECK-LABEL: @moved(
// CHECK-SAME: exec.independent_rows
func.func @moved(%x: !x) -> !x {
  %swap = "tf.Const"() {value = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Transpose"(%x, %swap) : (!x, tensor<2xi32>) -> tensor<8x?xf32>
  %1 = "tf.Cumsum"(%0, %zero) : (tensor<8x?xf32>, tensor<i32>) -> tensor<8x?xf32>
  %2 = "tf.Transpose"(%1, %swap) : (tensor<8x?xf32>, tensor<2xi32>) -> !x
  %shape = "tf.Shape"(%x) : (!x) -> tensor<2xi32>
  %ones = "tf.Fill"(%shape, %zero) : (tensor<2xi32>, tensor<i32>) -> tensor<?x8xi32>
  %3 = "tf.Cast"(%ones) : (tensor<?x8xi32>) -> !x
  %4 = "tf.Maximum"(%2, %3) : (!x, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @running_sum(
// CHECK-SAME: exec.mixes_rows = "exec.scan
func.func @running_sum(%x: !x) -> !x {
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Cumsum"(%x, %zero) : (!x, tensor<i32>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @similarities(
// CHECK-SAME: exec.mixes_rows = "exec.matmul
func.func @similarities(%x: !x) -> tensor<?x?xf32> {
  %0 = "tf.MatMul"(%x, %x) {transpose_b = true} : (!x, !x) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: @over_the_size(
// CHECK-SAME: exec.mixes_rows
func.func @over_the_size(%x: !x) -> !x {
  %0 = "tf.Size"(%x) : (!x) -> tensor<i32>
  %1 = "tf.Cast"(%0) : (tensor<i32>) -> tensor<f32>
  %2 = "tf.RealDiv"(%x, %1) : (!x, tensor<f32>) -> !x
  return %2 : !x
}

// CHECK-LABEL: @without_a_batch(
// CHECK-NOT: exec.independent_rows
func.func @without_a_batch(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  return %x : tensor<2x8xf32>
}
