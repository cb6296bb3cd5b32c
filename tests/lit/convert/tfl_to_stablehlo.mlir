// A builtin keeps LiteRT's meaning in StableHLO. Only its loop goes by way of a tf op.
// RUN: trestle opt %s -tfl-raise-to-tf=state-only | FileCheck %s --check-prefix=STATE
// RUN: trestle opt %s -tfl-raise-to-tf=state-only -stablehlo-pipeline --verify-numerics | FileCheck %s

// STATE: "tf.WhileRegion"
// STATE: tfl.div
// STATE: "tfl.maximum"

// CHECK: stablehlo.while
// CHECK: %[[QUOTIENT:.*]] = stablehlo.divide
// CHECK: stablehlo.clamp %{{.*}}, %[[QUOTIENT]],
// CHECK: stablehlo.select
func.func @main(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %one = arith.constant dense<1> : tensor<i32>
  %0:2 = "tfl.while"(%zero, %x) ({
  ^bb0(%i: tensor<i32>, %a: tensor<3xf32>):
    %more = tfl.less_equal(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tfl.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %a: tensor<3xf32>):
    %next = tfl.add %i, %one {fused_activation_function = "NONE"} : tensor<i32>
    %quotient = tfl.div %a, %y {fused_activation_function = "NONE"} : tensor<3xf32>
    "tfl.yield"(%next, %quotient) : (tensor<i32>, tensor<3xf32>) -> ()
  }) : (tensor<i32>, tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>)
  %1 = "tfl.maximum"(%0#1, %y) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
