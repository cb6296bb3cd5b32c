// RUN: trestle opt %s -exec-scatter-one-hots -canonicalize | FileCheck %s

// CHECK-LABEL: @written_out
// CHECK-NOT: exec.equal
// CHECK: %[[OFF:.*]] = "exec.broadcast"(%arg2,
// CHECK: "exec.scatter_nd"(%[[OFF]], %{{.*}}, %arg1) <{out_of_range = "skip"}>
// CHECK: "exec.reshape"{{.*}} -> tensor<?x32xf32>
func.func @written_out(%ids: tensor<?x1xi32>, %on: tensor<f32>, %off: tensor<f32>) -> tensor<?x32xf32> {
  %classes = "exec.const"() {value = dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]> : tensor<32xi32>} : () -> tensor<32xi32>
  %0 = "exec.equal"(%ids, %classes) : (tensor<?x1xi32>, tensor<32xi32>) -> tensor<?x32xi1>
  %1 = "exec.select"(%0, %on, %off) : (tensor<?x32xi1>, tensor<f32>, tensor<f32>) -> tensor<?x32xf32>
  return %1 : tensor<?x32xf32>
}

// CHECK-LABEL: @narrow
// CHECK-NOT: exec.scatter_nd
func.func @narrow(%ids: tensor<?x1xi32>, %on: tensor<f32>, %off: tensor<f32>) -> tensor<?x4xf32> {
  %classes = "exec.const"() {value = dense<[0, 1, 2, 3]> : tensor<4xi32>} : () -> tensor<4xi32>
  %0 = "exec.equal"(%ids, %classes) : (tensor<?x1xi32>, tensor<4xi32>) -> tensor<?x4xi1>
  %1 = "exec.select"(%0, %on, %off) : (tensor<?x4xi1>, tensor<f32>, tensor<f32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: @classes_do_not_count_from_zero
// CHECK-NOT: exec.scatter_nd
func.func @classes_do_not_count_from_zero(%ids: tensor<?x1xi32>, %on: tensor<f32>, %off: tensor<f32>) -> tensor<?x32xf32> {
  %classes = "exec.const"() {value = dense<[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]> : tensor<32xi32>} : () -> tensor<32xi32>
  %0 = "exec.equal"(%ids, %classes) : (tensor<?x1xi32>, tensor<32xi32>) -> tensor<?x32xi1>
  %1 = "exec.select"(%0, %on, %off) : (tensor<?x32xi1>, tensor<f32>, tensor<f32>) -> tensor<?x32xf32>
  return %1 : tensor<?x32xf32>
}

// CHECK-LABEL: @feeds_arithmetic
// CHECK-NOT: exec.scatter_nd
func.func @feeds_arithmetic(%ids: tensor<?x1xi32>, %on: tensor<f32>, %off: tensor<f32>) -> tensor<?x32xf32> {
  %classes = "exec.const"() {value = dense<[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]> : tensor<32xi32>} : () -> tensor<32xi32>
  %0 = "exec.equal"(%ids, %classes) : (tensor<?x1xi32>, tensor<32xi32>) -> tensor<?x32xi1>
  %1 = "exec.select"(%0, %on, %off) : (tensor<?x32xi1>, tensor<f32>, tensor<f32>) -> tensor<?x32xf32>
  %2 = "exec.neg"(%1) : (tensor<?x32xf32>) -> tensor<?x32xf32>
  return %2 : tensor<?x32xf32>
}
