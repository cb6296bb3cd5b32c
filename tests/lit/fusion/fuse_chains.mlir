// RUN: trestle opt %s -exec-fuse-chains -cse | FileCheck %s
!t = tensor<4x8xf32>
!r = tensor<4x1xf32>
!n = tensor<4x8xi32>
!list = tensor<1xi32>
!pair = tensor<2xi32>
!i = tensor<i32>

// CHECK-LABEL: @comparison_inside
// CHECK-NEXT: "exec.chain"(%arg0, %arg1) {{.*}}["exec.exp", 0], ["exec.less", 2, 1], ["exec.select", 3, 2, 1]]
// CHECK-NEXT: return
func.func @comparison_inside(%x: !t, %y: !t) -> !t {
  %0 = "exec.exp"(%x) : (!t) -> !t
  %1 = "exec.less"(%0, %y) : (!t, !t) -> tensor<4x8xi1>
  %2 = "exec.select"(%1, %0, %y) : (tensor<4x8xi1>, !t, !t) -> !t
  return %2 : !t
}

// The root would be taken eight times over.
// CHECK-LABEL: @broadcast_stays_apart
// CHECK-NEXT: %[[ROOT:.*]] = "exec.sqrt"(%arg1)
// CHECK-NEXT: "exec.div"(%arg0, %[[ROOT]])
func.func @broadcast_stays_apart(%x: !t, %y: !r) -> !t {
  %0 = "exec.sqrt"(%y) : (!r) -> !r
  %1 = "exec.div"(%x, %0) : (!t, !r) -> !t
  return %1 : !t
}

// CHECK-LABEL: @casts_and_attributes
// CHECK-NEXT: "exec.chain"(%arg0) {{.*}}["exec.mul", 0, 0, {saturate = true}], ["exec.cast", 1, {type = i8}], ["exec.cast", 2, {type = f32}]]
// CHECK-NEXT: return
func.func @casts_and_attributes(%x: !t) -> !t {
  %0 = "exec.mul"(%x, %x) {saturate = true} : (!t, !t) -> !t
  %1 = "exec.cast"(%0) : (!t) -> tensor<4x8xi8>
  %2 = "exec.cast"(%1) : (tensor<4x8xi8>) -> !t
  return %2 : !t
}

// CHECK-LABEL: @reduction_ends_a_chain
// CHECK: %[[SUM:.*]] = "exec.chain"(%arg0, {{.*}}["exec.mul", 0, 0], ["exec.reduce", 2, 1, {combiner = "add", keep_dims = true}]]
// CHECK-NEXT: "exec.sqrt"(%[[SUM]])
func.func @reduction_ends_a_chain(%x: !t) -> !r {
  %axes = "exec.const"() {value = dense<1> : !list} : () -> !list
  %0 = "exec.mul"(%x, %x) : (!t, !t) -> !t
  %1 = "exec.reduce"(%0, %axes) {combiner = "add", keep_dims = true} : (!t, !list) -> !r
  %2 = "exec.sqrt"(%1) : (!r) -> !r
  return %2 : !r
}

// CHECK-LABEL: @reductions_that_stay_apart
// CHECK-NOT: exec.chain
func.func @reductions_that_stay_apart(%x: !t, %unknown: !list) -> (tensor<?xf32>, tensor<4xf32>) {
  %axes = "exec.const"() {value = dense<1> : !list} : () -> !list
  %0 = "exec.exp"(%x) : (!t) -> !t
  %1 = "exec.reduce"(%0, %unknown) {combiner = "add"} : (!t, !list) -> tensor<?xf32>
  %2 = "exec.neg"(%x) : (!t) -> !t
  %3 = "exec.reduce"(%2, %axes) {combiner = "max", restarts_after_nan = true} : (!t, !list) -> tensor<4xf32>
  return %1, %3 : tensor<?xf32>, tensor<4xf32>
}

// CHECK-LABEL: @later_user_gets_a_result
// CHECK-NEXT: %[[BOTH:.*]]:2 = "exec.chain"(%arg0) <{results = [2, 1],
// CHECK-NEXT: return %[[BOTH]]#1, %[[BOTH]]#0
func.func @later_user_gets_a_result(%x: !t) -> (!t, !t) {
  %0 = "exec.exp"(%x) : (!t) -> !t
  %1 = "exec.sin"(%0) : (!t) -> !t
  return %0, %1 : !t, !t
}

// CHECK-LABEL: @earlier_user_keeps_its_operand
// CHECK-NEXT: %[[POWER:.*]] = "exec.exp"
// CHECK-NEXT: %[[WEIGHTS:.*]] = "exec.softmax"(%[[POWER]])
// CHECK-NEXT: "exec.mul"(%[[POWER]], %[[WEIGHTS]])
func.func @earlier_user_keeps_its_operand(%x: !t) -> !t {
  %0 = "exec.exp"(%x) : (!t) -> !t
  %1 = "exec.softmax"(%0) : (!t) -> !t
  %2 = "exec.mul"(%0, %1) : (!t, !t) -> !t
  return %2 : !t
}

// CHECK-LABEL: @cheap_op_is_repeated
// CHECK-NEXT: exec.const
// CHECK-NEXT: "exec.chain"(%arg0, %arg1, {{.*}}"exec.sub"{{.*}}"exec.reduce"
// CHECK-NEXT: "exec.chain"(%arg0, %arg1, {{.*}}"exec.sub"{{.*}}"exec.div"
func.func @cheap_op_is_repeated(%x: !t, %mean: !r) -> !t {
  %axes = "exec.const"() {value = dense<1> : !list} : () -> !list
  %0 = "exec.sub"(%x, %mean) : (!t, !r) -> !t
  %1 = "exec.abs"(%0) : (!t) -> !t
  %2 = "exec.reduce"(%1, %axes) {combiner = "mean", keep_dims = true} : (!t, !list) -> !r
  %3 = "exec.div"(%0, %2) : (!t, !r) -> !t
  return %3 : !t
}

// CHECK-LABEL: @gate_on_a_split
// CHECK-NOT: exec.split
// CHECK: "exec.chain"(%arg0, {{.*}}"exec.slice"{{.*}}"exec.slice"{{.*}}"exec.tanh"{{.*}}"exec.mul"
// CHECK-NEXT: return
func.func @gate_on_a_split(%x: tensor<4x16xf32>) -> !t {
  %axis = "exec.const"() {value = dense<-1> : !i} : () -> !i
  %0:2 = "exec.split"(%x, %axis) : (tensor<4x16xf32>, !i) -> (!t, !t)
  %1 = "exec.tanh"(%0#1) : (!t) -> !t
  %2 = "exec.mul"(%0#0, %1) : (!t, !t) -> !t
  return %2 : !t
}

// CHECK-LABEL: @split_that_is_needed_in_memory
// CHECK: exec.split
// CHECK-NOT: exec.chain
func.func @split_that_is_needed_in_memory(%x: tensor<4x16xf32>) -> (!t, !t) {
  %axis = "exec.const"() {value = dense<-1> : !i} : () -> !i
  %0:2 = "exec.split"(%x, %axis) : (tensor<4x16xf32>, !i) -> (!t, !t)
  %1 = "exec.tanh"(%0#1) : (!t) -> !t
  return %0#0, %1 : !t, !t
}

// Only a transpose that leaves the rows whole is read in place.
// CHECK-LABEL: @transposes
// CHECK: "exec.chain"(%arg0, {{.*}}"exec.transpose"{{.*}}"exec.neg"
// CHECK-NEXT: %[[TURNED:.*]] = "exec.transpose"(%arg1
// CHECK-NEXT: "exec.neg"(%[[TURNED]])
func.func @transposes(%x: tensor<2x3x8xf32>, %y: tensor<8x4xf32>) -> (tensor<3x2x8xf32>, !t) {
  %outer = "exec.const"() {value = dense<[1, 0, 2]> : tensor<3xi32>} : () -> tensor<3xi32>
  %both = "exec.const"() {value = dense<[1, 0]> : !pair} : () -> !pair
  %0 = "exec.transpose"(%x, %outer) : (tensor<2x3x8xf32>, tensor<3xi32>) -> tensor<3x2x8xf32>
  %1 = "exec.neg"(%0) : (tensor<3x2x8xf32>) -> tensor<3x2x8xf32>
  %2 = "exec.transpose"(%y, %both) : (tensor<8x4xf32>, !pair) -> !t
  %3 = "exec.neg"(%2) : (!t) -> !t
  return %1, %3 : tensor<3x2x8xf32>, !t
}

// CHECK-LABEL: @gathers_of_long_rows_join
// CHECK: "exec.chain"(%arg0, %arg2, {{.*}}"exec.gather"{{.*}}"exec.neg"
// CHECK-NEXT: %[[SHORT:.*]] = "exec.gather"(%arg1
// CHECK-NEXT: "exec.neg"(%[[SHORT]])
func.func @gathers_of_long_rows_join(%long: tensor<9x32xf32>, %short: tensor<9x8xf32>, %ids: tensor<4xi32>) -> (tensor<4x32xf32>, !t) {
  %axis = "exec.const"() {value = dense<0> : !i} : () -> !i
  %0 = "exec.gather"(%long, %ids, %axis) : (tensor<9x32xf32>, tensor<4xi32>, !i) -> tensor<4x32xf32>
  %1 = "exec.neg"(%0) : (tensor<4x32xf32>) -> tensor<4x32xf32>
  %2 = "exec.gather"(%short, %ids, %axis) : (tensor<9x8xf32>, tensor<4xi32>, !i) -> !t
  %3 = "exec.neg"(%2) : (!t) -> !t
  return %1, %3 : tensor<4x32xf32>, !t
}

// A division that may fail keeps its own node for the message.
// CHECK-LABEL: @integer_divisions
// CHECK: %[[THIRD:.*]] = "exec.chain"(%arg0, {{.*}}"exec.neg"{{.*}}"exec.div"
// CHECK-NEXT: "exec.div"(%[[THIRD]], %arg0)
func.func @integer_divisions(%x: !n) -> !n {
  %three = "exec.const"() {value = dense<3> : !i} : () -> !i
  %0 = "exec.neg"(%x) : (!n) -> !n
  %1 = "exec.div"(%0, %three) : (!n, !i) -> !n
  %2 = "exec.div"(%1, %x) : (!n, !n) -> !n
  return %2 : !n
}

// CHECK-LABEL: @shapes_stay_in_sight
// CHECK-NOT: exec.chain
func.func @shapes_stay_in_sight(%shape: !pair) -> !pair {
  %0 = "exec.add"(%shape, %shape) : (!pair, !pair) -> !pair
  %1 = "exec.mul"(%0, %shape) : (!pair, !pair) -> !pair
  return %1 : !pair
}

// CHECK-LABEL: @no_vector_code
// CHECK-NOT: exec.chain
func.func @no_vector_code(%x: !t, %z: tensor<32xcomplex<f32>>) -> (!t, tensor<32xcomplex<f32>>) {
  %0 = "exec.neg"(%x) : (!t) -> !t
  %1 = "exec.igamma"(%0, %x) : (!t, !t) -> !t
  %2 = "exec.neg"(%z) : (tensor<32xcomplex<f32>>) -> tensor<32xcomplex<f32>>
  %3 = "exec.log"(%2) : (tensor<32xcomplex<f32>>) -> tensor<32xcomplex<f32>>
  return %1, %3 : !t, tensor<32xcomplex<f32>>
}
