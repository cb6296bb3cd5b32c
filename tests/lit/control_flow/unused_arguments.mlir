// RUN: trestle opt %s -tf-remove-unused-arguments | FileCheck %s

// A public function keeps its type.
// CHECK: @main(%arg0: tensor<f32>, %arg1: tensor<i32>)
// CHECK-NEXT: call @second(%arg0) : (tensor<f32>) -> tensor<f32>
func.func @main(%x: tensor<f32>, %n: tensor<i32>) -> tensor<f32> {
  %y = call @second(%n, %x) : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK: @second(%arg0: tensor<f32>)
func.func private @second(%n: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %y = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
