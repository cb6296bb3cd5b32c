// RUN: trestle opt %s -tf-shape-inference=solve-loops | FileCheck %s

// The first variable keeps its shape, and the second grows.
// CHECK-LABEL: @loop
// CHECK-SAME: -> (tensor<2xf32>, tensor<?xf32>)
func.func @loop(%x: tensor<2xf32>, %go: tensor<i1>) -> (tensor<*xf32>, tensor<*xf32>) {
  %0:2 = "tfl.while"(%x, %x) ({
  ^bb0(%a: tensor<*xf32>, %b: tensor<*xf32>):
    "tfl.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<*xf32>, %b: tensor<*xf32>):
    %1 = "tfl.tanh"(%a) : (tensor<*xf32>) -> tensor<*xf32>
    %2 = "tfl.concatenation"(%a, %b) {axis = 0 : i32, fused_activation_function = "NONE"} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    "tfl.yield"(%1, %2) : (tensor<*xf32>, tensor<*xf32>) -> ()
  }) : (tensor<2xf32>, tensor<2xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %0#0, %0#1 : tensor<*xf32>, tensor<*xf32>
}

// CHECK-LABEL: @branch
// CHECK-SAME: -> tensor<?x3xf32>
func.func @branch(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>, %test: tensor<i1>) -> tensor<*xf32> {
  %0 = "tfl.if"(%test) ({
    "tfl.yield"(%x) : (tensor<2x3xf32>) -> ()
  }, {
    "tfl.yield"(%y) : (tensor<4x3xf32>) -> ()
  }) : (tensor<i1>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
