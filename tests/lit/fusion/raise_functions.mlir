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

// The variance of the second is over other axes than its mean.
// CHECK-LABEL: @group_norm
// CHECK: "exec.layer_norm"(%arg0, {{.*}}ranks = [1, 1, 1]
// CHECK-NOT: exec.layer_norm
!image = tensor<2x9x3x4xf32>
!groups = tensor<2x1x3x1xf32>
!pixels = tensor<2x9x3x1xf32>
func.func @group_norm(%x: !image) -> (!image, !image) {
  %both = "exec.const"() {value = dense<[1, -1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %last = "exec.const"() {value = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "exec.const"() {value = dense<0.25> : !s} : () -> !s
  %mean = "exec.reduce"(%x, %both) {combiner = "mean", keep_dims = true} : (!image, tensor<2xi32>) -> !groups
  %0 = "exec.sub"(%x, %mean) : (!image, !groups) -> !image
  %1 = "exec.mul"(%0, %0) : (!image, !image) -> !image
  %2 = "exec.reduce"(%1, %both) {combiner = "mean", keep_dims = true} : (!image, tensor<2xi32>) -> !groups
  %3 = "exec.add"(%2, %epsilon) : (!groups, !s) -> !groups
  %4 = "exec.sqrt"(%3) : (!groups) -> !groups
  %5 = "exec.div"(%0, %4) : (!image, !groups) -> !image
  %6 = "exec.reduce"(%1, %last) {combiner = "mean", keep_dims = true} : (!image, tensor<1xi32>) -> !pixels
  %7 = "exec.add"(%6, %epsilon) : (!pixels, !s) -> !pixels
  %8 = "exec.sqrt"(%7) : (!pixels) -> !pixels
  %9 = "exec.div"(%0, %8) : (!image, !pixels) -> !image
  return %5, %9 : !image, !image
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

// CHECK-LABEL: @rms_norm
// CHECK: "exec.layer_norm"(%arg0, {{.*}}epsilon = 2.500000e-01 : f32, rms = true
// CHECK: "exec.mul"(%arg1
func.func @rms_norm(%x: !t, %other: !t) -> (!t, !t) {
  %axis = "exec.const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "exec.const"() {value = dense<0.25> : !s} : () -> !s
  %0 = "exec.mul"(%x, %x) : (!t, !t) -> !t
  %1 = "exec.reduce"(%0, %axis) {combiner = "mean", keep_dims = true} : (!t, tensor<1xi32>) -> !r
  %2 = "exec.add"(%epsilon, %1) : (!s, !r) -> !r
  %3 = "exec.rsqrt"(%2) : (!r) -> !r
  %4 = "exec.mul"(%x, %3) : (!t, !r) -> !t
  %5 = "exec.mul"(%other, %3) : (!t, !r) -> !t
  return %4, %5 : !t, !t
}

// CHECK-LABEL: @rms_of_columns
// CHECK-NOT: exec.layer_norm
func.func @rms_of_columns(%x: !t) -> !t {
  %axis = "exec.const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "exec.const"() {value = dense<0.25> : !s} : () -> !s
  %0 = "exec.mul"(%x, %x) : (!t, !t) -> !t
  %1 = "exec.reduce"(%0, %axis) {combiner = "mean", keep_dims = true} : (!t, tensor<1xi32>) -> tensor<1x8xf32>
  %2 = "exec.add"(%1, %epsilon) : (tensor<1x8xf32>, !s) -> tensor<1x8xf32>
  %3 = "exec.sqrt"(%2) : (tensor<1x8xf32>) -> tensor<1x8xf32>
  %4 = "exec.div"(%x, %3) : (!t, tensor<1x8xf32>) -> !t
  return %4 : !t
}

// CHECK-LABEL: @divisor_one
// CHECK: %[[SATURATED:.*]] = "exec.div"(%arg0, {{.*}}saturate
// CHECK-NEXT: return %arg0, %[[SATURATED]]
func.func @divisor_one(%x: !t) -> (!t, !t) {
  %one = "exec.const"() {value = dense<1.0> : !s} : () -> !s
  %0 = "exec.div"(%x, %one) : (!t, !s) -> !t
  %1 = "exec.div"(%x, %one) {saturate = true} : (!t, !s) -> !t
  return %0, %1 : !t, !t
}

// The open one may yet fail.
// CHECK-LABEL: @reshapes_there_and_back
// CHECK: %[[FLAT:.*]] = "exec.reshape"(%arg1,
// CHECK-NEXT: %[[BACK:.*]] = "exec.reshape"(%[[FLAT]],
// CHECK-NEXT: return %arg0, %[[BACK]]
func.func @reshapes_there_and_back(%x: !t, %open: tensor<?x8xf32>) -> (!t, !t) {
  %flat = "exec.const"() {value = dense<32> : tensor<1xi32>} : () -> tensor<1xi32>
  %shape = "exec.const"() {value = dense<[4, 8]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "exec.reshape"(%x, %flat) : (!t, tensor<1xi32>) -> tensor<32xf32>
  %1 = "exec.reshape"(%0, %shape) : (tensor<32xf32>, tensor<2xi32>) -> !t
  %2 = "exec.reshape"(%open, %flat) : (tensor<?x8xf32>, tensor<1xi32>) -> tensor<32xf32>
  %3 = "exec.reshape"(%2, %shape) : (tensor<32xf32>, tensor<2xi32>) -> !t
  return %1, %3 : !t, !t
}

// CHECK-LABEL: @where_on_bools
// CHECK-NEXT: %[[TRUTHS:.*]] = "exec.cast"(%arg0) {{.*}} -> tensor<4x8xi1>
// CHECK-NEXT: "exec.where"(%[[TRUTHS]])
func.func @where_on_bools(%x: !t) -> tensor<?x2xi64> {
  %0 = "exec.where"(%x) : (!t) -> tensor<?x2xi64>
  return %0 : tensor<?x2xi64>
}

// CHECK-LABEL: @broadcast_before_two_masks
// CHECK-NOT: exec.shape
// CHECK: "exec.and"{{.*}} -> tensor<8xi1>
// CHECK-NEXT: "exec.and"{{.*}} -> tensor<4x8xi1>
func.func @broadcast_before_two_masks(%x: tensor<?x4x8xf32>, %a: tensor<8xi1>, %b: tensor<4x1xi1>, %other: !s) -> tensor<?x4x8xf32> {
  %true = "exec.const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %shape = "exec.shape"(%x) : (tensor<?x4x8xf32>) -> tensor<3xi64>
  %0 = "exec.broadcast"(%true, %shape) : (tensor<i1>, tensor<3xi64>) -> tensor<?x4x8xi1>
  %1 = "exec.and"(%0, %a) : (tensor<?x4x8xi1>, tensor<8xi1>) -> tensor<?x4x8xi1>
  %2 = "exec.and"(%b, %1) : (tensor<4x1xi1>, tensor<?x4x8xi1>) -> tensor<?x4x8xi1>
  %3 = "exec.select"(%2, %x, %other) : (tensor<?x4x8xi1>, tensor<?x4x8xf32>, !s) -> tensor<?x4x8xf32>
  return %3 : tensor<?x4x8xf32>
}

// CHECK-LABEL: @known_dims
// CHECK: %[[KNOWN:.*]] = "exec.const"{{.*}}dense<[4, 8]>
// CHECK: %[[OPEN:.*]] = "exec.slice"
// CHECK-NEXT: return %[[KNOWN]], %[[OPEN]]
func.func @known_dims(%x: tensor<?x4x8xf32>) -> (tensor<2xi64>, tensor<2xi64>) {
  %zero = "exec.const"() {value = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
  %one = "exec.const"() {value = dense<1> : tensor<1xi64>} : () -> tensor<1xi64>
  %two = "exec.const"() {value = dense<2> : tensor<1xi64>} : () -> tensor<1xi64>
  %shape = "exec.shape"(%x) : (tensor<?x4x8xf32>) -> tensor<3xi64>
  %0 = "exec.slice"(%shape, %one, %two) : (tensor<3xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %1 = "exec.slice"(%shape, %zero, %two) : (tensor<3xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  return %0, %1 : tensor<2xi64>, tensor<2xi64>
}

// CHECK-LABEL: @powers
// CHECK: "exec.layer_norm"(%arg0, {{.*}}rms = true
// CHECK: "exec.pow"(%arg0
func.func @powers(%x: !t) -> (!t, !t) {
  %axis = "exec.const"() {value = dense<-1> : tensor<1xi32>} : () -> tensor<1xi32>
  %epsilon = "exec.const"() {value = dense<0.25> : !s} : () -> !s
  %two = "exec.const"() {value = dense<2.0> : !s} : () -> !s
  %half = "exec.const"() {value = dense<-0.5> : !s} : () -> !s
  %0 = "exec.pow"(%x, %two) : (!t, !s) -> !t
  %1 = "exec.reduce"(%0, %axis) {combiner = "mean", keep_dims = true} : (!t, tensor<1xi32>) -> !r
  %2 = "exec.add"(%1, %epsilon) : (!r, !s) -> !r
  %3 = "exec.pow"(%2, %half) : (!r, !s) -> !r
  %4 = "exec.mul"(%3, %x) : (!r, !t) -> !t
  %5 = "exec.pow"(%x, %half) : (!t, !s) -> !t
  return %4, %5 : !t, !t
}
