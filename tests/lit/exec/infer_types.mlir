// RUN: trestle opt %s -exec-infer-types | FileCheck %s
// RUN: trestle run %s -s branch_never_taken | FileCheck %s --check-prefix=RUNS
!any = tensor<*xf32>
!i = tensor<i64>
!list = tensor<?xi64>

// CHECK-LABEL: @shapes_are_folded
// CHECK-SAME: -> tensor<4x6xf32>
// CHECK-NOT: exec.mul
func.func @shapes_are_folded(%x: tensor<2x3xf32>, %v: tensor<f32>) -> !any {
  %two = "exec.const"() {value = dense<2> : !i} : () -> !i
  %0 = "exec.neg"(%x) : (tensor<2x3xf32>) -> !any
  %1 = "exec.shape"(%0) : (!any) -> !list
  %2 = "exec.mul"(%1, %two) : (!list, !i) -> !list
  %3 = "exec.broadcast"(%v, %2) : (tensor<f32>, !list) -> !any
  return %3 : !any
}

// CHECK-LABEL: @open_dimensions
// CHECK-SAME: -> (tensor<?x4x?x5xf32>, tensor<?x4xi64>, tensor<1x2x2x3xf32>)
func.func @open_dimensions(%x: tensor<?x8x?x3xf32>, %w: tensor<3x3x3x5xf32>, %at: tensor<4xi64>)
    -> (!any, tensor<*xi64>, !any) {
  %size = "exec.const"() {value = dense<[1, 2, 2, 3]> : tensor<4xi64>} : () -> tensor<4xi64>
  %0 = "exec.conv"(%x, %w) {strides = [2, 2], padding = "SAME"}
      : (tensor<?x8x?x3xf32>, tensor<3x3x3x5xf32>) -> !any
  %1 = "exec.where"(%0) : (!any) -> tensor<*xi64>
  %2 = "exec.slice"(%x, %at, %size) : (tensor<?x8x?x3xf32>, tensor<4xi64>, tensor<4xi64>) -> !any
  return %0, %1, %2 : !any, tensor<*xi64>, !any
}

// One value keeps its shape, and the other grows. The shape of that is not folded, although the
// first round knows it.
// CHECK-LABEL: @loop
// CHECK-SAME: -> (tensor<2x3xf32>, tensor<?x3xf32>, tensor<2xi64>)
// CHECK: "exec.shape"(%{{.*}}) : (tensor<?x3xf32>)
func.func @loop(%x: tensor<2x3xf32>, %go: tensor<i1>, %s: tensor<2xi64>) -> (!any, !any, !list) {
  %axis = "exec.const"() {value = dense<0> : !i} : () -> !i
  %end:3 = "exec.while"(%x, %x, %s) ({
  ^bb0(%a: !any, %b: !any, %c: !list):
    "exec.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !any, %b: !any, %c: !list):
    %0 = "exec.exp"(%a) : (!any) -> !any
    %1 = "exec.concat"(%axis, %b, %0) : (!i, !any, !any) -> !any
    %2 = "exec.shape"(%b) : (!any) -> !list
    "exec.yield"(%0, %1, %2) : (!any, !any, !list) -> ()
  }) : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2xi64>) -> (!any, !any, !list)
  return %end#0, %end#1, %end#2 : !any, !any, !list
}

// CHECK-LABEL: @lengths_of_lists
// CHECK-SAME: -> (tensor<5x2xf32>, tensor<?x2xf32>)
!items = tensor<!tf_type.variant>
!rows = tensor<?x2xf32>
func.func @lengths_of_lists(%x: tensor<2xf32>, %go: tensor<i1>, %at: !i) -> (!rows, !rows) {
  %shape = "exec.const"() {value = dense<2> : tensor<1xi64>} : () -> !list
  %five = "exec.const"() {value = dense<5> : !i} : () -> !i
  %new = "exec.list_create"(%shape, %five) {element_dtype = f32} : (!list, !i) -> !items
  %end:2 = "exec.while"(%new, %new) ({
  ^bb0(%a: !items, %b: !items):
    "exec.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: !items, %b: !items):
    %0 = "exec.list_set"(%a, %at, %x) : (!items, !i, tensor<2xf32>) -> !items
    %1 = "exec.list_set"(%b, %at, %x) {grows = true} : (!items, !i, tensor<2xf32>) -> !items
    "exec.yield"(%0, %1) : (!items, !items) -> ()
  }) : (!items, !items) -> (!items, !items)
  %fixed = "exec.list_gather"(%end#0, %shape) : (!items, !list) -> !rows
  %grown = "exec.list_gather"(%end#1, %shape) : (!items, !list) -> !rows
  return %fixed, %grown : !rows, !rows
}

// CHECK-LABEL: @branch_never_taken
// CHECK: "exec.fail"() <{message = "axis 1 of shape [2, 3] is not of size 1"}>
// RUNS: float32[2, 3]
func.func @branch_never_taken(%x: tensor<2x3xf32>) -> !any {
  %0 = "exec.neg"(%x) : (tensor<2x3xf32>) -> !any
  %never = "exec.less"(%0, %0) : (!any, !any) -> tensor<*xi1>
  %axes = "exec.const"() {value = dense<[0, 1]> : tensor<2xi64>} : () -> tensor<2xi64>
  %any = "exec.reduce"(%never, %axes) {combiner = "max"} : (tensor<*xi1>, tensor<2xi64>) -> tensor<*xi1>
  %1 = "exec.if"(%any) ({
    %2 = "exec.squeeze"(%0) {axes = [1]} : (!any) -> !any
    "exec.yield"(%2) : (!any) -> ()
  }, {
    "exec.yield"(%0) : (!any) -> ()
  }) : (tensor<*xi1>) -> !any
  return %1 : !any
}
