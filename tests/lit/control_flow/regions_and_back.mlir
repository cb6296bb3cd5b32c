// RUN: trestle opt %s -tf-functional-control-flow-to-regions | FileCheck %s
// RUN: trestle opt %s -tf-functional-control-flow-to-regions -tf-region-control-flow-to-functional | FileCheck %s --check-prefix=BACK

func.func private @negate(%x: tensor<f32>) -> tensor<f32>
func.func private @halve(%x: tensor<f32>) -> tensor<f32>
func.func private @is_large(%x: tensor<f32>) -> tensor<i1>

// CHECK-LABEL: @branch
// CHECK: %[[TEST:.*]] = "tf.ToBool"(%arg0)
// CHECK: "tf.IfRegion"(%[[TEST]])
// CHECK-NEXT: call @negate(%arg1)
// CHECK: call @halve(%arg1)
// BACK-LABEL: @branch
// BACK: "tf.If"({{.*}}, %arg1) <{else_branch = @halve, is_stateless = true, then_branch = @negate}>
func.func @branch(%test: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %y = "tf.If"(%test, %x) {then_branch = @negate, else_branch = @halve, is_stateless = true} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @loop
// CHECK: "tf.WhileRegion"(%arg0)
// CHECK: call @is_large
// CHECK: call @halve
// BACK-LABEL: @loop
// BACK: "tf.While"(%arg0) <{body = @halve, cond = @is_large
func.func @loop(%x: tensor<f32>) -> tensor<f32> {
  %y = "tf.While"(%x) {cond = @is_large, body = @halve, is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// What a region captures becomes an argument of both functions.
// BACK-LABEL: @captures
// BACK: "tf.If"(%arg0, %arg1, %arg2)
func.func @captures(%test: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %z = "tf.IfRegion"(%test) ({
    %0 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%0) : (tensor<f32>) -> ()
  }, {
    "tf.Yield"(%y) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %z : tensor<f32>
}
