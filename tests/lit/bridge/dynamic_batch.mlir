// RUN: trestle run %s | FileCheck %s

// The padding counts neither in the mean nor in the shape.
// CHECK: = 2
// CHECK: = 3
func.func @main() -> (tensor<f32>, tensor<i32>) {
  %padded = "tf.Const"() {value = dense<[1.0, 2.0, 3.0, 0.0]> : tensor<4xf32>} : () -> tensor<4xf32>
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %size = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %x = "tf.XlaSetDynamicDimensionSize"(%padded, %axis, %size) : (tensor<4xf32>, tensor<i32>, tensor<i32>) -> tensor<?xf32>
  %mean = "tf.Mean"(%x, %axis) : (tensor<?xf32>, tensor<i32>) -> tensor<f32>
  %count = "tf.Size"(%x) : (tensor<?xf32>) -> tensor<i32>
  return %mean, %count : tensor<f32>, tensor<i32>
}
