// RUN: trestle opt %s -exec-widen-halves -cse | FileCheck %s
!h = tensor<4x8xf16>
!b = tensor<4x8xbf16>

// CHECK-LABEL: @rounds_only_at_the_end
// CHECK-NEXT: %[[X:.*]] = "exec.cast"(%arg0) {{.*}} -> tensor<4x8xf32>
// CHECK-NEXT: %[[SQUARE:.*]] = "exec.mul"(%[[X]], %[[X]])
// CHECK-NEXT: %[[Y:.*]] = "exec.tanh"(%[[SQUARE]])
// CHECK-NEXT: "exec.cast"(%[[Y]]) {{.*}} -> tensor<4x8xf16>
func.func @rounds_only_at_the_end(%x: !h) -> !h {
  %0 = "exec.mul"(%x, %x) : (!h, !h) -> !h
  %1 = "exec.tanh"(%0) : (!h) -> !h
  return %1 : !h
}

// CHECK-LABEL: @jumps_see_the_rounded_value
// CHECK: %[[POWER:.*]] = "exec.exp"
// CHECK-NEXT: %[[ROUNDED:.*]] = "exec.cast"(%[[POWER]]) {{.*}} -> tensor<4x8xbf16>
// CHECK-NEXT: "exec.floor"(%[[ROUNDED]])
// CHECK-NEXT: "exec.less"(%[[ROUNDED]], %arg0)
// CHECK-NEXT: "exec.cast"(%[[ROUNDED]]) {{.*}} -> tensor<4x8xf32>
func.func @jumps_see_the_rounded_value(%x: !b) -> (!b, tensor<4x8xi1>, tensor<4x8xf32>) {
  %0 = "exec.exp"(%x) : (!b) -> !b
  %1 = "exec.floor"(%0) : (!b) -> !b
  %2 = "exec.less"(%0, %x) : (!b, !b) -> tensor<4x8xi1>
  %3 = "exec.cast"(%0) : (!b) -> tensor<4x8xf32>
  return %1, %2, %3 : !b, tensor<4x8xi1>, tensor<4x8xf32>
}

// CHECK-LABEL: @softmax_follows_its_operand
// CHECK: "exec.softmax"(%arg0) : (tensor<4x8xf16>)
// CHECK: %[[NEGATED:.*]] = "exec.neg"
// CHECK-NEXT: "exec.softmax"(%[[NEGATED]]) : (tensor<4x8xf32>)
func.func @softmax_follows_its_operand(%x: !h) -> (!h, !h) {
  %0 = "exec.softmax"(%x) : (!h) -> !h
  %1 = "exec.neg"(%x) : (!h) -> !h
  %2 = "exec.softmax"(%1) : (!h) -> !h
  return %0, %2 : !h, !h
}

// CHECK-LABEL: @weights_stay_half
// CHECK: "exec.fused_dense"{{.*}} : (tensor<4x8xf32>, tensor<8x8xbf16>,
// CHECK: "exec.matmul"(%arg0, %arg0) {{.*}} -> tensor<4x4xbf16>
func.func @weights_stay_half(%x: !b) -> (!b, tensor<4x4xbf16>) {
  %w = "exec.const"() {value = dense<2.0> : tensor<8x8xbf16>} : () -> tensor<8x8xbf16>
  %0 = "exec.matmul"(%x, %w) : (!b, tensor<8x8xbf16>) -> !b
  %1 = "exec.matmul"(%x, %x) {transpose_b = true} : (!b, !b) -> tensor<4x4xbf16>
  return %0, %1 : !b, tensor<4x4xbf16>
}

// CHECK-LABEL: @product_that_is_no_layer
// CHECK-NOT: f32
// CHECK: "exec.matmul"(%arg0, {{.*}} -> tensor<2x4x8xf16>
// CHECK-NEXT: return
func.func @product_that_is_no_layer(%x: !h) -> tensor<2x4x8xf16> {
  %w = "exec.const"() {value = dense<2.0> : tensor<2x8x8xf16>} : () -> tensor<2x8x8xf16>
  %0 = "exec.matmul"(%x, %w) : (!h, tensor<2x8x8xf16>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}

// On a half type they mean nothing, and must not start to.
// CHECK-LABEL: @flags_of_f32
// CHECK-NOT: saturate
// CHECK-NOT: restarts_after_nan
// CHECK: return
func.func @flags_of_f32(%x: !h) -> tensor<4xf16> {
  %axes = "exec.const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "exec.div"(%x, %x) {saturate = true} : (!h, !h) -> !h
  %1 = "exec.reduce"(%0, %axes) {combiner = "max", restarts_after_nan = true} : (!h, tensor<1xi32>) -> tensor<4xf16>
  return %1 : tensor<4xf16>
}

// A scan rounds each total.
// CHECK-LABEL: @scan
// CHECK: "exec.scan"{{.*}} -> tensor<4x8xf16>
func.func @scan(%x: !h) -> !h {
  %axis = "exec.const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %0 = "exec.neg"(%x) : (!h) -> !h
  %1 = "exec.scan"(%0, %axis) {combiner = "add"} : (!h, tensor<i32>) -> !h
  return %1 : !h
}

// CHECK-LABEL: @few_elements_only_follow
// CHECK: "exec.sqrt"({{.*}}) : (tensor<4xf32>)
// CHECK: "exec.exp"(%arg1) : (tensor<4xf16>)
func.func @few_elements_only_follow(%x: !h, %few: tensor<4xf16>) -> (tensor<4xf16>, tensor<4xf16>) {
  %axes = "exec.const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %0 = "exec.mul"(%x, %x) : (!h, !h) -> !h
  %1 = "exec.reduce"(%0, %axes) {combiner = "add"} : (!h, tensor<1xi32>) -> tensor<4xf16>
  %2 = "exec.sqrt"(%1) : (tensor<4xf16>) -> tensor<4xf16>
  %3 = "exec.exp"(%few) : (tensor<4xf16>) -> tensor<4xf16>
  return %2, %3 : tensor<4xf16>, tensor<4xf16>
}
