// RUN: not trestle run %s 2>&1 | FileCheck %s
// RUN: not trestle opt %s -tfl-while-loop-outline 2>&1 | FileCheck %s

// A loop that does not yield its whole state has no meaning to run.
// CHECK: tfl.while
func.func @main(%x: tensor<f32>, %go: tensor<i1>) -> tensor<f32> {
  %0 = "tfl.while"(%x) ({
  ^bb0(%a: tensor<f32>):
    "tfl.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    "tfl.yield"() : () -> ()
  }) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
