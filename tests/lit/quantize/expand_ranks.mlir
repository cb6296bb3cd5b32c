// RUN: trestle opt %s -tfl-expand-ranks | FileCheck %s

// CHECK: %[[X:.*]] = "tfl.expand_dims"(%arg0, {{.*}} -> tensor<1x?xf32>
// CHECK-NEXT: %[[Y:.*]] = tfl.add(%[[X]],
// CHECK-NEXT: tfl.mul(%[[Y]],
func.func @main(%x: tensor<?xf32>) -> tensor<1x?xf32> {
  %c = arith.constant dense<2.0> : tensor<1x1xf32>
  %0 = tfl.add(%x, %c) {fused_activation_function = "NONE"} : (tensor<?xf32>, tensor<1x1xf32>) -> tensor<1x?xf32>
  %1 = tfl.mul(%0, %c) {fused_activation_function = "NONE"} : (tensor<1x?xf32>, tensor<1x1xf32>) -> tensor<1x?xf32>
  return %1 : tensor<1x?xf32>
}
