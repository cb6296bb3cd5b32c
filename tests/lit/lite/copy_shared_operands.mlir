// RUN: trestle opt %s -tfl-copy-shared-operands | FileCheck %s

// CHECK: %[[VIEW:.*]] = "tfl.reshape"
// CHECK-NEXT: %[[COPY:.*]] = "tfl.maximum"(%[[VIEW]], %[[VIEW]])
// CHECK-NEXT: "tfl.softmax"(%[[COPY]])
// CHECK-NOT: tfl.maximum
func.func @main(%x: tensor<4xf32>, %shape: tensor<2xi32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %sum = tfl.add %x, %x {fused_activation_function = "NONE"} : tensor<4xf32>
  %0 = "tfl.reshape"(%sum, %shape) : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  %1 = "tfl.softmax"(%0) {beta = 1.0 : f32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  // This one has memory of its own, so LiteRT counts its uses rightly.
  %fresh = "tfl.tanh"(%sum) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "tfl.reshape"(%fresh, %shape) : (tensor<4xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  %3 = "tfl.softmax"(%2) {beta = 1.0 : f32} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %4 = "tfl.tanh"(%fresh) : (tensor<4xf32>) -> tensor<4xf32>
  return %1, %3 : tensor<2x2xf32>, tensor<2x2xf32>
}
