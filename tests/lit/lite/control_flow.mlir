// RUN: trestle opt %s -tfl-legalize-tf-while | FileCheck %s
// RUN: trestle opt %s -tfl-legalize-tf-while -tfl-while-loop-outline -tfl-if-outline | FileCheck %s --check-prefix=OUTLINED

// CHECK-LABEL: @loop
// CHECK: "tfl.while"(%arg0)
// CHECK: "tf.Less"
// CHECK: "tfl.yield"
// What the regions capture joins the variables.
// OUTLINED-LABEL: @loop
// OUTLINED: "tfl.while"(%arg0, %arg1)
// OUTLINED: call @{{.*}}_cond(
// OUTLINED: call @{{.*}}_body(
func.func @loop(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %y = "tf.WhileRegion"(%x) ({
  ^bb0(%value: tensor<f32>):
    %go = "tf.Less"(%value, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%value: tensor<f32>):
    %next = "tf.Exp"(%value) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%next) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @branch
// CHECK: "tfl.if"(%arg0)
// OUTLINED-LABEL: @branch
// OUTLINED: call @{{.*}}_then(%arg1)
// OUTLINED: call @{{.*}}_else(%arg1)
func.func @branch(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %y = "tf.IfRegion"(%p) ({
    %0 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%0) : (tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %y : tensor<f32>
}
