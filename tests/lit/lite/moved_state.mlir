// RUN: trestle opt %s -tfl-copy-moved-state | FileCheck %s

// Only the value that changes its place is copied.
// CHECK: ^bb0(
// CHECK: ^bb0(%[[A:.*]]: tensor<i32>, %{{.*}}: tensor<i32>, %[[LIMIT:.*]]: tensor<i32>):
// CHECK: %[[SUM:.*]] = tfl.add
// CHECK: %[[COPY:.*]] = "tfl.reshape"(%[[A]],
// CHECK-NEXT: "tfl.yield"(%[[SUM]], %[[COPY]], %[[LIMIT]])
func.func @fibonacci(%x: tensor<i32>, %n: tensor<i32>) -> tensor<i32> {
  %0:3 = "tfl.while"(%x, %x, %n) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %limit: tensor<i32>):
    %1 = "tfl.less"(%a, %limit) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tfl.yield"(%1) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>, %limit: tensor<i32>):
    %1 = tfl.add %a, %b {fused_activation_function = "NONE"} : tensor<i32>
    "tfl.yield"(%1, %a, %limit) : (tensor<i32>, tensor<i32>, tensor<i32>) -> ()
  }) : (tensor<i32>, tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>, tensor<i32>)
  return %0#1 : tensor<i32>
}
