// RUN: trestle opt %s -exec-raise-functions | FileCheck %s
!t = tensor<4x8xf32>
!s = tensor<f32>
!r = tensor<4x1xf32>

// CHECK-LABEL: @hard_swish
// CHECK-NEXT: "exec.activate"(%arg0) {{.*}}["hard_swish"]
// CHECK-NEXT: return
func.func @hard_swish(%x: !t) -> !t {
  %zero = "exec.const"() {value = dense<0.0> : !s} : () -> !s
  %three = "exec.const"() {value = dense<3.0> : !s} : () -> !s
  %six = "exec.const"() {value = dense<6.0> : !s} : () -> !s
  %0 = "exec.add"(%x, %three) : (!t, !s) -> !t
  %1 = "exec.max"(%0, %zero) : (!t, !s) -> !t
  %2 = "exec.min"(%1, %six) : (!t, !s) -> !t
  %3 = "exec.div"(%2, %six) : (!t, !s) -> !t
  %4 = "exec.mul"(%3, %x) : (!t, !t) -> !t
  return %4 : !t
}

// CHECK-LABEL: @swish_needs_one_operand
// CHECK: "exec.activate"(%arg0) {{.*}}["sigmoid"]
// CHECK: "exec.activate"(%arg0) {{.*}}["swish"]
// CHECK: "exec.mul"(%arg1
func.func @swish_needs_one_operand(%x: !t, %y: !t) -> (!t, !t) {
  %0 = "exec.sigmoid"(%x) : (!t) -> !t
  %1 = "exec.mul"(%x, %0) : (!t, !t) -> !t
  %2 = "exec.mul"(%y, %0) : (!t, !t) -> !t
  return %1, %2 : !t, !t
}

// CHECK-LABEL: @gelu
// CHECK-NEXT: "exec.activate"(%arg0) {{.*}}["gelu"]
// CHECK-NEXT: return
func.func @gelu(%x: !t) -> !t {
  %half = "exec.const"() {value = dense<0.5> : !s} : () -> !s
  %one = "exec.const"() {value = dense<1.0> : !s} : () -> !s
  %root = "exec.const"() {value = dense<1.4142135> : !s} : () -> !s
  %0 = "exec.div"(%x, %root) : (!t, !s) -> !t
  %1 = "exec.erf"(%0) : (!t) -> !t
  %2 = "exec.add"(%one, %1) : (!s, !t) -> !t
  %3 = "exec.mul"(%half, %x) : (!s, !t) -> !t
  %4 = "exec.mul"(%3, %2) : (!t, !t) -> !t
  return %4 : !t
}

// CHECK-LABEL: @bound_that_raises_the_rank
// CHECK: exec.max
func.func @bound_that_raises_the_rank(%x: !t) -> tensor<1x4x8xf32> {
  %zero = "exec.const"() {value = dense<0.0> : tensor<1x1x1xf32>} : () -> tensor<1x1x1xf32>
  %0 = "exec.max"(%x, %zero) : (!t, tensor<1x1x1xf32>) -> tensor<1x4x8xf32>
  return %0 : tensor<1x4x8xf32>
}

// CHECK-LABEL: @distributed_layer_norm
// CHECK: %[[NORM:.*]] = "exec.layer_norm"(%arg0, {{.*}}epsilon = 2.500000e-01
// CHECK-NEXT: %[[SCALED:.*]] = "exec.mul"(%[[NORM]],
// CHECK-NEXT: "exec.add"(%[[SCALED]], %arg1)
func.func @distributed_layer_norm(%x: !t, %beta: tensor<8xf32>) -> !t {
  %axis = "exec.const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "exec.const"() {value = dense<0.25> : !s} : () -> !s
  %gamma = "exec.const"() {value = dense<2.0> : tensor<8xf32>} : () -> tensor<8xf32>
  %mean = "exec.reduce"(%x, %axis) {combiner = "mean", keep_dims = true} : (!t, tensor<1xi32>) -> !r
  %0 = "exec.sub"(%x, %mean) : (!t, !r) -> !t
  %1 = "exec.mul"(%0, %0) : (!t, !t) -> !t
  %2 = "exec.reduce"(%1, %axis) {combiner = "mean", keep_dims = true} : (!t, tensor<1xi32>) -> !r
  %3 = "exec.add"(%2, %epsilon) : (!r, !s) -> !r
  %4 = "exec.rsqrt"(%3) : (!r) -> !r
  %k = "exec.mul"(%4, %gamma) : (!r, tensor<8xf32>) -> !t
  %5 = "exec.mul"(%mean, %k) : (!r, !t) -> !t
  %6 = "exec.sub"(%beta, %5) : (tensor<8xf32>, !t) -> !t
  %7 = "exec.mul"(%x, %k) : (!t, !t) -> !t
  %8 = "exec.add"(%7, %6) : (!t, !t) -> !t
  return %8 : !t
}

// CHECK-LABEL: @needless_broadcast
// CHECK-NOT: exec.broadcast
// CHECK: "exec.and"{{.*}} -> tensor<8xi1>
func.func @needless_broadcast(%x: tensor<?x8xf32>, %mask: tensor<8xi1>, %other: !s) -> tensor<?x8xf32> {
  %true = "exec.const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %shape = "exec.shape"(%x) : (tensor<?x8xf32>) -> tensor<2xi64>
  %0 = "exec.broadcast"(%true, %shape) : (tensor<i1>, tensor<2xi64>) -> tensor<?x8xi1>
  %1 = "exec.and"(%0, %mask) : (tensor<?x8xi1>, tensor<8xi1>) -> tensor<?x8xi1>
  %2 = "exec.select"(%1, %x, %other) : (tensor<?x8xi1>, tensor<?x8xf32>, !s) -> tensor<?x8xf32>
  return %2 : tensor<?x8xf32>
}
