// RUN: trestle opt %s -exec-join-rotations -cse | FileCheck %s
!x = tensor<3x?x8xf32>
!half = tensor<3x?x4xf32>
!table = tensor<?x4xf32>

// CHECK-LABEL: @halves
// CHECK-NOT: exec.split
// CHECK: %[[PAIRS:.*]] = "exec.reshape"(%arg0, {{.*}} -> tensor<3x?x2x4xf32>
// CHECK: "exec.reverse"(%[[PAIRS]],
// CHECK-NOT: exec.concat
// CHECK: return
func.func @halves(%x: !x, %cos: !table, %sin: !table) -> !x {
  %last = "exec.const"() {value = dense<-1> : tensor<i64>} : () -> tensor<i64>
  %low, %high = "exec.split"(%x, %last) : (!x, tensor<i64>) -> (!half, !half)
  %0 = "exec.mul"(%low, %cos) : (!half, !table) -> !half
  %1 = "exec.mul"(%sin, %high) : (!table, !half) -> !half
  %2 = "exec.sub"(%0, %1) : (!half, !half) -> !half
  %3 = "exec.mul"(%high, %cos) : (!half, !table) -> !half
  %4 = "exec.mul"(%low, %sin) : (!half, !table) -> !half
  %5 = "exec.add"(%4, %3) : (!half, !half) -> !half
  %y = "exec.concat"(%last, %2, %5) : (tensor<i64>, !half, !half) -> !x
  return %y : !x
}

// The second slice starts one too early.
// CHECK-LABEL: @overlapping
// CHECK: exec.concat
// CHECK-LABEL: @rotate_half
// CHECK-NOT: exec.concat
// CHECK: exec.reverse
// CHECK-NOT: exec.concat
func.func @overlapping(%x: tensor<4xf32>, %cos: tensor<4xf32>, %sin: tensor<4xf32>) -> tensor<4xf32> {
  %axis = "exec.const"() {value = dense<0> : tensor<i64>} : () -> tensor<i64>
  %zero = "exec.const"() {value = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
  %one = "exec.const"() {value = dense<1> : tensor<1xi64>} : () -> tensor<1xi64>
  %two = "exec.const"() {value = dense<2> : tensor<1xi64>} : () -> tensor<1xi64>
  %low = "exec.slice"(%x, %zero, %two) : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %high = "exec.slice"(%x, %one, %two) : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %0 = "exec.neg"(%high) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "exec.concat"(%axis, %0, %low) : (tensor<i64>, tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %2 = "exec.mul"(%1, %sin) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %3 = "exec.mul"(%x, %cos) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = "exec.add"(%3, %2) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

func.func @rotate_half(%x: tensor<4xf32>, %cos: tensor<4xf32>, %sin: tensor<4xf32>) -> tensor<4xf32> {
  %axis = "exec.const"() {value = dense<0> : tensor<i64>} : () -> tensor<i64>
  %zero = "exec.const"() {value = dense<0> : tensor<1xi64>} : () -> tensor<1xi64>
  %two = "exec.const"() {value = dense<2> : tensor<1xi64>} : () -> tensor<1xi64>
  %low = "exec.slice"(%x, %zero, %two) : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %high = "exec.slice"(%x, %two, %two) : (tensor<4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<2xf32>
  %0 = "exec.neg"(%high) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "exec.concat"(%axis, %0, %low) : (tensor<i64>, tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %2 = "exec.mul"(%1, %sin) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %3 = "exec.mul"(%x, %cos) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = "exec.add"(%3, %2) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
