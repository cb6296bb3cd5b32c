// RUN: trestle opt %s -exec-form-embedding-bags | FileCheck %s
!table = tensor<100x8xf32>
!ids = tensor<?xi32>
!segments = tensor<?x1xi32>
!rows = tensor<?x8xf32>
!sums = tensor<3x8xf32>

// CHECK-LABEL: @plain
// CHECK-NOT: "exec.gather"(
// CHECK: "exec.embedding_bag"(%arg0, %arg1, {{.*}}["exec.gather", 0, 1, 2], ["exec.scatter_nd", 3, 4, 5, {combiner = "add"}]]
// CHECK-NEXT: return
func.func @plain(%table: !table, %ids: !ids, %segments: !segments) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %rows) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}

// CHECK-LABEL: @weighted
// CHECK: "exec.embedding_bag"{{.*}}["exec.gather", 0, 1, 2], ["exec.mul", 3, 6], ["exec.scatter_nd", 4, 5, 7,
// CHECK-NEXT: return
func.func @weighted(%table: !table, %ids: !ids, %segments: !segments, %weights: tensor<?x1xf32>) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %terms = "exec.mul"(%weights, %rows) : (tensor<?x1xf32>, !rows) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %terms) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}

// CHECK-LABEL: @weight_for_each_element
// CHECK-NOT: exec.embedding_bag
func.func @weight_for_each_element(%table: !table, %ids: !ids, %segments: !segments, %weights: !rows) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %terms = "exec.mul"(%rows, %weights) : (!rows, !rows) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %terms) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}

// CHECK-LABEL: @rows_are_wanted
// CHECK-NOT: exec.embedding_bag
func.func @rows_are_wanted(%table: !table, %ids: !ids, %segments: !segments) -> (!sums, !rows) {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %rows) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y, %rows : !sums, !rows
}

// CHECK-LABEL: @maximum
// CHECK-NOT: exec.embedding_bag
func.func @maximum(%table: !table, %ids: !ids, %segments: !segments) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %rows) {combiner = "max"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}

// CHECK-LABEL: @rows_may_be_skipped
// CHECK-NOT: exec.embedding_bag
func.func @rows_may_be_skipped(%table: !table, %ids: !ids, %segments: !segments) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %zeros = "exec.const"() {value = dense<0.0> : !sums} : () -> !sums
  %rows = "exec.gather"(%table, %ids, %axis) {out_of_range = "skip"} : (!table, !ids, tensor<i32>) -> !rows
  %y = "exec.scatter_nd"(%zeros, %segments, %rows) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}

// CHECK-LABEL: @update_in_place
// CHECK-NOT: exec.embedding_bag
func.func @update_in_place(%table: !table, %ids: !ids, %segments: !segments, %old: !sums) -> !sums {
  %axis = "exec.const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %rows = "exec.gather"(%table, %ids, %axis) : (!table, !ids, tensor<i32>) -> !rows
  %y = "exec.scatter_nd"(%old, %segments, %rows) {combiner = "add"} : (!sums, !segments, !rows) -> !sums
  return %y : !sums
}
