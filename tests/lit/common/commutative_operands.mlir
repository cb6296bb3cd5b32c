// RUN: trestle opt %s -canonicalize | FileCheck %s

// Constants move to the right, and both they and the others keep their order.
// CHECK-LABEL: @constants_go_last
// CHECK-DAG: %[[ONE:.*]] = "tf.Const"() <{value = dense<1.0
// CHECK-DAG: %[[TWO:.*]] = "tf.Const"() <{value = dense<2.0
// CHECK: "tf.AddN"(%arg0, %arg1, %arg2, %[[ONE]], %[[TWO]])
func.func @constants_go_last(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>) -> tensor<f32> {
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.AddN"(%a, %one, %b, %two, %c) : (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
