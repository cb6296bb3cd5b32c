// RUN: trestle opt %s -exec-form-byte-maps --verify-numerics | FileCheck %s

// CHECK: %[[TABLE:.*]] = tfl.mul{{.*}} -> tensor<256x
// CHECK-NEXT: %[[MAPPED:.*]] = "exec.map_bytes"(%arg0, %[[TABLE]])
// CHECK-NEXT: return %[[MAPPED]]
!in = tensor<4x300x!quant.uniform<i8:f32, 0.05:3>>
!gate = tensor<4x300x!quant.uniform<i8:f32, 0.00390625:-128>>
func.func @swish(%x: !in) -> !in {
  %gate = "tfl.logistic"(%x) : (!in) -> !gate
  %y = "tfl.mul"(%x, %gate) {fused_activation_function = "NONE"} : (!in, !gate) -> !in
  return %y : !in
}
