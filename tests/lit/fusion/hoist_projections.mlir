// RUN: trestle opt %s -exec-hoist-projections | FileCheck %s
!none = tensor<0xf32>
!i = tensor<i32>
!h = tensor<?x3xf32>

// CHECK: %[[ALL:.*]] = "exec.fused_dense"(%arg0, {{.*}} -> tensor<9x?x3xf32>
// CHECK-NEXT: exec.while
// CHECK: "exec.gather"(%[[ALL]],
// The step that the model itself picks stays in the loop.
// CHECK-NEXT: "exec.gather"(%arg0,
// CHECK-NEXT: exec.fused_dense
func.func @main(%sequence: tensor<9x?x2xf32>, %start: !h, %chosen: !i) -> !h {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %zero = "exec.const"() {value = dense<0> : !i} : () -> !i
  %one = "exec.const"() {value = dense<1> : !i} : () -> !i
  %loop:2 = "exec.while"(%zero, %start) ({
  ^bb0(%i: !i, %h: !h):
    %more = "exec.less"(%i, %chosen) : (!i, !i) -> tensor<i1>
    "exec.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !i, %h: !h):
    %0 = "exec.gather"(%sequence, %i, %zero) : (tensor<9x?x2xf32>, !i, !i) -> tensor<?x2xf32>
    %1 = "exec.fused_dense"(%0, %w, %none, %none) {depth_rank = 1} : (tensor<?x2xf32>, tensor<2x3xf32>, !none, !none) -> !h
    %2 = "exec.gather"(%sequence, %chosen, %zero) : (tensor<9x?x2xf32>, !i, !i) -> tensor<?x2xf32>
    %3 = "exec.fused_dense"(%2, %w, %none, %none) {depth_rank = 1} : (tensor<?x2xf32>, tensor<2x3xf32>, !none, !none) -> !h
    %4 = "exec.add"(%1, %3) : (!h, !h) -> !h
    %next = "exec.add"(%i, %one) : (!i, !i) -> !i
    "exec.yield"(%next, %4) : (!i, !h) -> ()
  }) : (!i, !h) -> (!i, !h)
  return %loop#1 : !h
}

// A hybrid layer's rounding of its input moves along.
// CHECK-LABEL: @hybrid
// CHECK: %[[ROUNDED:.*]] = "exec.round_rows"(%arg0) <{row_rank = 1 : i64}> {{.*}} -> tensor<9x?x2xf32>
// CHECK: %[[ALL:.*]] = "exec.fused_dense"(%[[ROUNDED]],
// CHECK-NEXT: exec.while
// CHECK-NOT: exec.round_rows
// CHECK: "exec.gather"(%[[ALL]],
func.func @hybrid(%sequence: tensor<9x?x2xf32>, %start: !h, %count: !i) -> !h {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x3xf32>} : () -> tensor<2x3xf32>
  %none = "exec.const"() {value = dense<> : !none} : () -> !none
  %zero = "exec.const"() {value = dense<0> : !i} : () -> !i
  %one = "exec.const"() {value = dense<1> : !i} : () -> !i
  %loop:2 = "exec.while"(%zero, %start) ({
  ^bb0(%i: !i, %h: !h):
    %more = "exec.less"(%i, %count) : (!i, !i) -> tensor<i1>
    "exec.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !i, %h: !h):
    %0 = "exec.gather"(%sequence, %i, %zero) : (tensor<9x?x2xf32>, !i, !i) -> tensor<?x2xf32>
    %1 = "exec.round_rows"(%0) {row_rank = 1} : (tensor<?x2xf32>) -> tensor<?x2xf32>
    %2 = "exec.fused_dense"(%1, %w, %none, %none) {depth_rank = 1} : (tensor<?x2xf32>, tensor<2x3xf32>, !none, !none) -> !h
    %next = "exec.add"(%i, %one) : (!i, !i) -> !i
    "exec.yield"(%next, %2) : (!i, !h) -> ()
  }) : (!i, !h) -> (!i, !h)
  return %loop#1 : !h
}
