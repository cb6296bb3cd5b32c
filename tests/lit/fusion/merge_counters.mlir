// RUN: trestle opt %s -exec-merge-counters -cse | FileCheck %s
!i = tensor<i32>

// The second variable is the first again. The third has another step, and the fourth another start.
// CHECK: %[[LOOP:.*]]:3 = "exec.while"(%arg0, %arg0, %arg1)
// CHECK-NEXT: ^bb0(%[[I:[^:]*]]:
// CHECK-NEXT: "exec.less"(%[[I]], %arg2)
// CHECK-COUNT-3: exec.add
// CHECK-NEXT: exec.yield
// CHECK: return %[[LOOP]]#0, %[[LOOP]]#0, %[[LOOP]]#1, %[[LOOP]]#2
func.func @main(%a: !i, %b: !i, %end: !i) -> (!i, !i, !i, !i) {
  %loop:4 = "exec.while"(%a, %a, %a, %b) ({
  ^bb0(%i: !i, %j: !i, %k: !i, %l: !i):
    %more = "exec.less"(%j, %end) : (!i, !i) -> tensor<i1>
    "exec.yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !i, %j: !i, %k: !i, %l: !i):
    %0 = "exec.add"(%i, %b) : (!i, !i) -> !i
    %1 = "exec.add"(%j, %b) : (!i, !i) -> !i
    %2 = "exec.add"(%k, %a) : (!i, !i) -> !i
    %3 = "exec.add"(%l, %b) : (!i, !i) -> !i
    "exec.yield"(%0, %1, %2, %3) : (!i, !i, !i, !i) -> ()
  }) : (!i, !i, !i, !i) -> (!i, !i, !i, !i)
  return %loop#0, %loop#1, %loop#2, %loop#3 : !i, !i, !i, !i
}
