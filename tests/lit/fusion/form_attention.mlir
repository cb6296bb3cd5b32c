// RUN: trestle opt %s -exec-form-attention -cse | FileCheck %s
!x = tensor<2x5x8xf32>
!scores = tensor<2x5x5xf32>
!s = tensor<f32>

// CHECK-LABEL: @scaled_and_masked
// CHECK-NEXT: "exec.attention"(%arg0, %arg1, %arg4, %arg3, %arg2) {{.*}}["exec.matmul", 0, 1, {transpose_b = true}], ["exec.div", 5, 2], ["exec.select", 3, 2, 6], ["exec.softmax", 7], ["exec.matmul", 8, 4]]
// CHECK-NEXT: return
func.func @scaled_and_masked(%q: !x, %k: !x, %v: !x, %hidden: tensor<5x5xi1>, %number: !s) -> !x {
  %0 = "exec.matmul"(%q, %k) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.div"(%0, %number) : (!scores, !s) -> !scores
  %2 = "exec.select"(%hidden, %number, %1) : (tensor<5x5xi1>, !s, !scores) -> !scores
  %3 = "exec.softmax"(%2) : (!scores) -> !scores
  %4 = "exec.matmul"(%3, %v) : (!scores, !x) -> !x
  return %4 : !x
}

// CHECK-LABEL: @halves_are_widened
// CHECK-NEXT: %[[X:.*]] = "exec.cast"(%arg0) {{.*}} -> tensor<5x8xf32>
// CHECK-NEXT: %[[Y:.*]] = "exec.attention"(%[[X]], {{.*}}["exec.softmax", 3], ["exec.matmul", 4, 2]]
// CHECK-NEXT: "exec.cast"(%[[Y]]) {{.*}} -> tensor<5x8xbf16>
func.func @halves_are_widened(%x: tensor<5x8xbf16>) -> tensor<5x8xbf16> {
  %0 = "exec.einsum"(%x, %x) {equation = "qd,kd->qk"} : (tensor<5x8xbf16>, tensor<5x8xbf16>) -> tensor<5x5xbf16>
  %1 = "exec.cast"(%0) : (tensor<5x5xbf16>) -> tensor<5x5xf32>
  %2 = "exec.softmax"(%1) : (tensor<5x5xf32>) -> tensor<5x5xf32>
  %3 = "exec.cast"(%2) : (tensor<5x5xf32>) -> tensor<5x5xbf16>
  %4 = "exec.matmul"(%3, %x) : (tensor<5x5xbf16>, tensor<5x8xbf16>) -> tensor<5x8xbf16>
  return %4 : tensor<5x8xbf16>
}

// CHECK-LABEL: @weights_are_wanted
// CHECK-NOT: exec.attention
func.func @weights_are_wanted(%x: !x) -> (!x, !scores) {
  %0 = "exec.matmul"(%x, %x) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.softmax"(%0) : (!scores) -> !scores
  %2 = "exec.matmul"(%1, %x) : (!scores, !x) -> !x
  return %2, %1 : !x, !scores
}

// CHECK-LABEL: @scores_are_wanted
// CHECK-NOT: exec.attention
func.func @scores_are_wanted(%x: !x) -> (!x, !scores) {
  %0 = "exec.matmul"(%x, %x) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.softmax"(%0) : (!scores) -> !scores
  %2 = "exec.matmul"(%1, %x) : (!scores, !x) -> !x
  return %2, %0 : !x, !scores
}

// CHECK-LABEL: @logarithm
// CHECK-NOT: exec.attention
func.func @logarithm(%x: !x) -> !x {
  %0 = "exec.matmul"(%x, %x) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.softmax"(%0) {logarithm = true} : (!scores) -> !scores
  %2 = "exec.matmul"(%1, %x) : (!scores, !x) -> !x
  return %2 : !x
}

// CHECK-LABEL: @scores_as_a_divisor
// CHECK-NOT: exec.attention
func.func @scores_as_a_divisor(%x: !x, %number: !s) -> !x {
  %0 = "exec.matmul"(%x, %x) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.div"(%number, %0) : (!s, !scores) -> !scores
  %2 = "exec.softmax"(%1) : (!scores) -> !scores
  %3 = "exec.matmul"(%2, %x) : (!scores, !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @dropout
// CHECK-NOT: exec.attention
func.func @dropout(%x: !x, %kept: !scores) -> !x {
  %0 = "exec.matmul"(%x, %x) {transpose_b = true} : (!x, !x) -> !scores
  %1 = "exec.softmax"(%0) : (!scores) -> !scores
  %2 = "exec.mul"(%1, %kept) : (!scores, !scores) -> !scores
  %3 = "exec.matmul"(%2, %x) : (!scores, !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @doubles
// CHECK-NOT: exec.attention
func.func @doubles(%x: tensor<5x5xf64>) -> tensor<5x5xf64> {
  %0 = "exec.matmul"(%x, %x) : (tensor<5x5xf64>, tensor<5x5xf64>) -> tensor<5x5xf64>
  %1 = "exec.softmax"(%0) : (tensor<5x5xf64>) -> tensor<5x5xf64>
  %2 = "exec.matmul"(%1, %x) : (tensor<5x5xf64>, tensor<5x5xf64>) -> tensor<5x5xf64>
  return %2 : tensor<5x5xf64>
}
