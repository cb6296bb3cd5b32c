// RUN: trestle opt %s -trestle-run | FileCheck %s
!in = tensor<3x!quant.uniform<i8:f32, 0.5>>
!gate = tensor<3x!quant.uniform<i8:f32, 0.00390625:-128>>

// The table starts with the swish of 0, 0.5, 1, 1.5 and 2, in steps of 0.5.
// CHECK-LABEL: @swish
// CHECK-NEXT: %[[TABLE:.*]] = "exec.const"() <{value = dense<"0x0001010204
// CHECK-NEXT: %[[Y:.*]] = "exec.map_bytes"(%arg0, %[[TABLE]])
// CHECK-NEXT: return %[[Y]]
func.func @swish(%x: !in) -> !in {
  %0 = "tfl.logistic"(%x) : (!in) -> !gate
  %1 = "tfl.mul"(%x, %0) {fused_activation_function = "NONE"} : (!in, !gate) -> !in
  return %1 : !in
}

// CHECK-LABEL: @two_sources
// CHECK-NOT: exec.map_bytes
func.func @two_sources(%x: !in, %y: !in) -> !in {
  %0 = "tfl.mul"(%x, %y) {fused_activation_function = "NONE"} : (!in, !in) -> !in
  return %0 : !in
}
