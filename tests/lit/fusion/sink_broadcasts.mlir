// RUN: trestle opt %s -exec-sink-broadcasts -cse | FileCheck %s
!t = tensor<4x8xf32>
!row = tensor<1x8xf32>
!pair = tensor<2xi32>

// CHECK-LABEL: @arithmetic_comes_first
// CHECK: %[[POWER:.*]] = "exec.exp"(%arg0) {{.*}} -> tensor<1x8xf32>
// CHECK: "exec.broadcast"(%[[POWER]], {{.*}} -> tensor<4x8xf32>
func.func @arithmetic_comes_first(%row: !row) -> !t {
  %multiples = "exec.const"() {value = dense<[4, 1]> : !pair} : () -> !pair
  %0 = "exec.tile"(%row, %multiples) : (!row, !pair) -> !t
  %1 = "exec.exp"(%0) : (!t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @op_broadcasts_by_itself
// CHECK-NEXT: "exec.add"(%arg0, %arg1)
// CHECK-NEXT: return
func.func @op_broadcasts_by_itself(%x: !t, %row: !row) -> !t {
  %shape = "exec.const"() {value = dense<[4, 8]> : !pair} : () -> !pair
  %0 = "exec.broadcast"(%row, %shape) : (!row, !pair) -> !t
  %1 = "exec.add"(%x, %0) : (!t, !t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @tile_is_no_broadcast
// CHECK: %[[TILED:.*]] = "exec.tile"
// CHECK-NEXT: "exec.exp"(%[[TILED]])
func.func @tile_is_no_broadcast(%x: tensor<2x8xf32>) -> !t {
  %multiples = "exec.const"() {value = dense<[2, 1]> : !pair} : () -> !pair
  %0 = "exec.tile"(%x, %multiples) : (tensor<2x8xf32>, !pair) -> !t
  %1 = "exec.exp"(%0) : (!t) -> !t
  return %1 : !t
}

// CHECK-LABEL: @shape_is_unknown
// CHECK-NEXT: %[[WIDE:.*]] = "exec.broadcast"
// CHECK-NEXT: "exec.exp"(%[[WIDE]])
func.func @shape_is_unknown(%row: !row, %shape: !pair) -> tensor<?x8xf32> {
  %0 = "exec.broadcast"(%row, %shape) : (!row, !pair) -> tensor<?x8xf32>
  %1 = "exec.exp"(%0) : (tensor<?x8xf32>) -> tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}
