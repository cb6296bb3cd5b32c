// RUN: trestle opt %s -canonicalize | FileCheck %s --check-prefixes=CHECK,LOOSE
// RUN: trestle opt %s -canonicalize=exact | FileCheck %s --check-prefixes=CHECK,EXACT

// CHECK-LABEL: @negated_operand
// CHECK-NEXT: "tf.Sub"(%arg1, %arg0) {_mark, device = "here"}
func.func @negated_operand(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi32> {
  %0 = "tf.Neg"(%a) : (tensor<3xi32>) -> tensor<3xi32>
  %1 = "tf.Add"(%0, %b) {_mark, device = "here"} : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32>
  return %1 : tensor<3xi32>
}

// CHECK-LABEL: @nan_is_not_less
// LOOSE-NEXT: "tf.GreaterEqual"
// EXACT-NEXT: "tf.Less"
// EXACT-NEXT: "tf.LogicalNot"
func.func @nan_is_not_less(%a: tensor<f32>, %b: tensor<f32>) -> tensor<i1> {
  %0 = "tf.Less"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %1 = "tf.LogicalNot"(%0) : (tensor<i1>) -> tensor<i1>
  return %1 : tensor<i1>
}

// CHECK-LABEL: @zeros_that_broadcast
// CHECK: "tf.Maximum"
// CHECK: "tf.DivNoNan"
func.func @zeros_that_broadcast(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %five = "tf.Const"() {value = dense<0.0> : tensor<5xf32>} : () -> tensor<5xf32>
  %one = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "tf.Maximum"(%x, %five) : (tensor<?xf32>, tensor<5xf32>) -> tensor<?xf32>
  %1 = "tf.DivNoNan"(%x, %one) : (tensor<?xf32>, tensor<f32>) -> tensor<?xf32>
  return %0, %1 : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: @may_be_empty
// CHECK-NEXT: "tf.ToBool"
func.func @may_be_empty(%x: tensor<2x?xf32>) -> tensor<i1> {
  %0 = "tf.ToBool"(%x) : (tensor<2x?xf32>) -> tensor<i1>
  return %0 : tensor<i1>
}

// CHECK-LABEL: @adjoint_conjugates
// CHECK-NEXT: "tf.BatchMatMulV2"
func.func @adjoint_conjugates(%x: tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>> {
  %0 = "tf.BatchMatMulV2"(%x, %x) {adj_x = true} : (tensor<2x2xcomplex<f32>>, tensor<2x2xcomplex<f32>>) -> tensor<2x2xcomplex<f32>>
  return %0 : tensor<2x2xcomplex<f32>>
}

// CHECK-LABEL: @known_tail_of_a_shape
// CHECK-NEXT: dense<[9, 7]> : tensor<2xi64>
// CHECK-NEXT: return
func.func @known_tail_of_a_shape(%x: tensor<?x7x9xi8>) -> tensor<2xi64> {
  %back = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %stop = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "tf.Shape"(%x) : (tensor<?x7x9xi8>) -> tensor<3xi64>
  %1 = "tf.StridedSlice"(%0, %back, %stop, %back) : (tensor<3xi64>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<2xi64>
  return %1 : tensor<2xi64>
}

// CHECK-LABEL: @default_case
// CHECK-NEXT: "tf.StatefulPartitionedCall"() <{{.*}}f = @last}>
func.func @default_case() {
  %index = "tf.Const"() {value = dense<-3> : tensor<i32>} : () -> tensor<i32>
  "tf.Case"(%index) {branches = [@first, @last], is_stateless = false} : (tensor<i32>) -> ()
  return
}
func.func private @first()
func.func private @last()

// CHECK-LABEL: @invariant_of_a_loop
// CHECK-NEXT: %[[LOOP:.*]] = "tf.WhileRegion"(%arg1)
// CHECK: "tf.Less"(%{{.*}}, %arg0)
// CHECK: return %arg0, %[[LOOP]]
func.func @invariant_of_a_loop(%limit: tensor<i32>, %start: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %0:2 = "tf.WhileRegion"(%limit, %start) ({
  ^bb0(%n: tensor<i32>, %i: tensor<i32>):
    %more = "tf.Less"(%i, %n) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%more, %n, %i) : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
  }, {
  ^bb0(%n: tensor<i32>, %i: tensor<i32>):
    %next = "tf.AddV2"(%i, %i) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%n, %next) : (tensor<i32>, tensor<i32>) -> ()
  }) {is_stateless = true} : (tensor<i32>, tensor<i32>) -> (tensor<i32>, tensor<i32>)
  return %0#0, %0#1 : tensor<i32>, tensor<i32>
}

// Both users must keep seeing one table, although it has no name.
// CHECK-LABEL: @unnamed_table
// CHECK-NEXT: %[[TABLE:.*]] = "tf.HashTableV2"
// CHECK-NEXT: "tf.InitializeTableV2"(%[[TABLE]],
// CHECK-NEXT: "tf.LookupTableSizeV2"(%[[TABLE]])
func.func @unnamed_table(%keys: tensor<4xi64>) -> tensor<i64> {
  %table = "tf.HashTable"() {key_dtype = i64, value_dtype = i64} : () -> tensor<2x!tf_type.stringref>
  "tf.InitializeTable"(%table, %keys, %keys) : (tensor<2x!tf_type.stringref>, tensor<4xi64>, tensor<4xi64>) -> ()
  %0 = "tf.LookupTableSize"(%table) : (tensor<2x!tf_type.stringref>) -> tensor<i64>
  return %0 : tensor<i64>
}
