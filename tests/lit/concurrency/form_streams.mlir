// RUN: trestle opt %s -exec-form-streams | FileCheck %s

!f = tensor<f32>
!m = tensor<64x64xf32>
!large = tensor<512x512xf32>

// What both need comes first, and what needs both comes last.
// CHECK-LABEL: @diamond
// CHECK-NEXT: %[[STEM:.*]] = "exec.matmul"(%arg0, %arg0)
// CHECK-NEXT: %[[BOTH:.*]]:2 = "exec.streams"(%[[STEM]], %arg0, %[[STEM]])
// CHECK-NEXT: "exec.sub"(%[[BOTH]]#1, %[[BOTH]]#0)
func.func @diamond(%x: !m) -> !m {
  %stem = "exec.matmul"(%x, %x) : (!m, !m) -> !m
  %a = "exec.matmul"(%stem, %stem) : (!m, !m) -> !m
  %b = "exec.matmul"(%stem, %x) : (!m, !m) -> !m
  %y = "exec.sub"(%a, %b) : (!m, !m) -> !m
  return %y : !m
}

// CHECK-LABEL: @too_small_and_too_large
// CHECK-NOT: exec.streams
func.func @too_small_and_too_large(%s: !f, %x: !large) -> (!f, !f, !large, !large) {
  %0 = "exec.exp"(%s) : (!f) -> !f
  %1 = "exec.log"(%s) : (!f) -> !f
  %2 = "exec.matmul"(%x, %x) : (!large, !large) -> !large
  %3 = "exec.matmul"(%x, %x) {transpose_a = true} : (!large, !large) -> !large
  return %0, %1, %2, %3 : !f, !f, !large, !large
}

// The second product must see what the first has written.
// CHECK-LABEL: @through_a_variable
// CHECK-NOT: exec.streams
// CHECK: return
func.func @through_a_variable(%x: !m, %v: tensor<!tf_type.resource>) -> !m {
  %0 = "exec.matmul"(%x, %x) : (!m, !m) -> !m
  "exec.assign"(%v, %0) : (tensor<!tf_type.resource>, !m) -> ()
  %1 = "exec.read"(%v) : (tensor<!tf_type.resource>) -> !m
  %2 = "exec.matmul"(%1, %x) : (!m, !m) -> !m
  return %2 : !m
}
