// A slice and an update at a position that is known only at run time stay in one plan, which is then
// used at each position. The position is still checked.
// RUN: trestle run %s -s within | FileCheck %s
// RUN: not trestle run %s -s beyond 2>&1 | FileCheck %s --check-prefix=BEYOND
!i = tensor<1xi64>
!rows = tensor<4xf32>

// Puts each of the first `count` elements, squared, in its own place.
func.func private @squares(%count: !i) -> !rows {
  %zero = "exec.const"() {value = dense<0> : !i} : () -> !i
  %one = "exec.const"() {value = dense<1> : !i} : () -> !i
  %axes = "exec.const"() {value = dense<0> : !i} : () -> !i
  %start = "exec.const"() {value = dense<[2.0, 3.0, 4.0, 5.0]> : !rows} : () -> !rows
  %end:2 = "exec.while"(%zero, %start) ({
  ^bb0(%i: !i, %x: !rows):
    %less = "exec.less"(%i, %count) : (!i, !i) -> tensor<1xi1>
    %go = "exec.reduce"(%less, %axes) {combiner = "min"} : (tensor<1xi1>, !i) -> tensor<i1>
    "exec.yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: !i, %x: !rows):
    %0 = "exec.slice"(%x, %i, %one) : (!rows, !i, !i) -> tensor<1xf32>
    %1 = "exec.mul"(%0, %0) : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
    %next = "exec.add"(%i, %one) : (!i, !i) -> !i
    %2 = "exec.strided_update"(%x, %i, %next, %one, %1) : (!rows, !i, !i, !i, tensor<1xf32>) -> !rows
    "exec.yield"(%next, %2) : (!i, !rows) -> ()
  }) : (!i, !rows) -> (!i, !rows)
  return %end#1 : !rows
}

// CHECK: 4 9 16 5
func.func @within() -> !rows {
  %count = "exec.const"() {value = dense<3> : !i} : () -> !i
  %0 = func.call @squares(%count) : (!i) -> !rows
  return %0 : !rows
}

// BEYOND: a slice of 1 from 4 does not fit in axis 0 of shape [4]
func.func @beyond() -> !rows {
  %count = "exec.const"() {value = dense<5> : !i} : () -> !i
  %0 = func.call @squares(%count) : (!i) -> !rows
  return %0 : !rows
}
