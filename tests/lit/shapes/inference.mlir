// RUN: trestle opt %s -tf-shape-inference | FileCheck %s
// RUN: trestle opt %s -tf-shape-inference=solve-loops | FileCheck %s --check-prefix=SOLVED

module attributes {tf.versions = {producer = 1645 : i32}} {
// A known size passes through Shape, StridedSlice and Pack, beside an unknown one.
// CHECK-LABEL: @partial_shape
// CHECK-SAME: -> tensor<?x3xf32>
func.func @partial_shape(%x: tensor<?x3x?xf32>, %rows: tensor<i32>) -> tensor<*xf32> {
  %one = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %two = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %shape = "tf.Shape"(%x) : (tensor<?x3x?xf32>) -> tensor<*xi32>
  %size = "tf.StridedSlice"(%shape, %one, %two, %one) {shrink_axis_mask = 1} : (tensor<*xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<*xi32>
  %dims = "tf.Pack"(%rows, %size) : (tensor<i32>, tensor<*xi32>) -> tensor<*xi32>
  %y = "tf.Reshape"(%x, %dims) : (tensor<?x3x?xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @caller
// CHECK-SAME: -> tensor<5x5xf32>
func.func @caller(%x: tensor<5x2xf32>) -> tensor<*xf32> {
  %y = "tf.PartitionedCall"(%x) {f = @gram} : (tensor<5x2xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK: @gram(%arg0: tensor<5x2xf32>) -> tensor<5x5xf32>
func.func private @gram(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = "tf.MatMul"(%x, %x) {transpose_b = true} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @variable
// CHECK-SAME: -> tensor<4xf32>
func.func @variable(%v: tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<*xf32> {
  %alias = "tf.Identity"(%v) : (tensor<!tf_type.resource<tensor<4xf32>>>) -> tensor<*x!tf_type.resource>
  %y = "tf.ReadVariableOp"(%alias) : (tensor<*x!tf_type.resource>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}

// CHECK-LABEL: @graph
// CHECK-SAME: -> tensor<7xf32>
func.func @graph(%x: tensor<7xf32>) -> tensor<*xf32> {
  %y = tf_executor.graph {
    %negated, %done = tf_executor.island wraps "tf.Neg"(%x) : (tensor<7xf32>) -> tensor<*xf32>
    tf_executor.fetch %negated : tensor<*xf32>
  }
  return %y : tensor<*xf32>
}

// One variable grows, and the other keeps its shape.
// SOLVED-LABEL: @loop
// SOLVED-SAME: -> (tensor<?x3xf32>, tensor<1x3xf32>)
func.func @loop(%x: tensor<1x3xf32>, %go: tensor<i1>) -> (tensor<*xf32>, tensor<*xf32>) {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y:2 = "tf.WhileRegion"(%x, %x) ({
  ^bb0(%rows: tensor<*xf32>, %row: tensor<*xf32>):
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%rows: tensor<*xf32>, %row: tensor<*xf32>):
    %more = "tf.ConcatV2"(%rows, %row, %axis) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
    %next = "tf.Neg"(%row) : (tensor<*xf32>) -> tensor<*xf32>
    "tf.Yield"(%more, %next) : (tensor<*xf32>, tensor<*xf32>) -> ()
  }) {is_stateless = true, shape_invariant} : (tensor<1x3xf32>, tensor<1x3xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %y#0, %y#1 : tensor<*xf32>, tensor<*xf32>
}
}
