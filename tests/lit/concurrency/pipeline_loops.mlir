// RUN: trestle opt %s -exec-pipeline-loops | FileCheck %s
// RUN: trestle opt %s -exec-overlap | FileCheck %s

!b = tensor<i1>
!m = tensor<64x64xf32>
!i = tensor<i32>
!list = tensor<!tf_type.variant<!m>>

// CHECK-LABEL: @sum_of_squares
// CHECK: %[[END:.*]]:4 = "exec.pipeline"({{.*}} <{callees = [@condition, @lead, @work, @tail]}>
// CHECK-NEXT: return %[[END]]#3
func.func @sum_of_squares(%xs: !list, %count: !i, %start: !m) -> !m {
  %zero = "exec.const"() {value = dense<0> : !i} : () -> !i
  %one = "exec.const"() {value = dense<1> : !i} : () -> !i
  %end:2 = "exec.while"(%start, %zero) ({
  ^bb0(%sum: !m, %i: !i):
    %more = "exec.less"(%i, %count) : (!i, !i) -> !b
    "exec.yield"(%more) : (!b) -> ()
  }, {
  ^bb0(%sum: !m, %i: !i):
    %x = "exec.list_get"(%xs, %i, %zero) : (!list, !i, !i) -> !m
    %square = "exec.matmul"(%x, %x) : (!m, !m) -> !m
    %total = "exec.add"(%sum, %square) : (!m, !m) -> !m
    %next = "exec.add"(%i, %one) : (!i, !i) -> !i
    "exec.yield"(%total, %next) : (!m, !i) -> ()
  }) : (!m, !i) -> (!m, !i)
  return %end#0 : !m
}

// Each iteration needs all of the one before.
// CHECK-LABEL: @recurrence
// CHECK-NEXT: "exec.while"
func.func @recurrence(%start: !m, %count: !i) -> !m {
  %end:2 = "exec.while"(%start, %count) ({
  ^bb0(%h: !m, %i: !i):
    "exec.yield"(%i) : (!i) -> ()
  }, {
  ^bb0(%h: !m, %i: !i):
    %square = "exec.matmul"(%h, %h) : (!m, !m) -> !m
    %next = "exec.sub"(%i, %count) : (!i, !i) -> !i
    "exec.yield"(%square, %next) : (!m, !i) -> ()
  }) : (!m, !i) -> (!m, !i)
  return %end#0 : !m
}

// CHECK-LABEL: private @lead
// CHECK: "exec.list_get"
// CHECK-LABEL: private @work
// CHECK-NEXT: "exec.matmul"
// CHECK-NEXT: return
// CHECK-LABEL: private @tail
// CHECK-NEXT: "exec.add"(%arg0, %arg1)
