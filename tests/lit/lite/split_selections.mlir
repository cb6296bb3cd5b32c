// RUN: trestle opt %s -tfl-split-selections | FileCheck %s

// CHECK-LABEL: @main
// CHECK: %[[PARTS:.*]]:2 = "tfl.split"
// CHECK-SAME: -> (tensor<?x1xf32>, tensor<?x1xf32>)
// CHECK-NEXT: "tfl.squeeze"(%[[PARTS]]#0) <{squeeze_dims = [1]}>
// CHECK-NEXT: "tfl.squeeze"(%[[PARTS]]#1) <{squeeze_dims = [1]}>
// CHECK-NEXT: "tfl.unpack"(%arg0)
func.func @main(%points: tensor<?x2xf32>, %mask: tensor<?xi1>) -> (tensor<?xf32>, tensor<?xf32>) {
  %at = "tfl.where"(%mask) : (tensor<?xi1>) -> tensor<?x1xi64>
  %kept = "tfl.gather_nd"(%points, %at) : (tensor<?x2xf32>, tensor<?x1xi64>) -> tensor<?x2xf32>
  %0:2 = "tfl.unpack"(%kept) {axis = -1 : i32, num = 2 : i32} : (tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  %1:2 = "tfl.unpack"(%points) {axis = 1 : i32, num = 2 : i32} : (tensor<?x2xf32>) -> (tensor<?xf32>, tensor<?xf32>)
  return %0#1, %1#0 : tensor<?xf32>, tensor<?xf32>
}
