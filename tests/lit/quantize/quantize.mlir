// RUN: trestle opt %s -tfl-quantize | FileCheck %s
// RUN: trestle opt %s -tfl-quantize="ops-blocklist=tfl.add" | FileCheck %s --check-prefix=BLOCKED
!q = tensor<2x!quant.uniform<i8:f32, 0.5:1>>

// The constant is rounded, with halves going away from zero, and saturates.
// CHECK-LABEL: @marked
// CHECK-NEXT: %[[C:.*]] = "tfl.pseudo_qconst"() {{.*}} value = dense<[4, 127]> : tensor<2xi8>
// CHECK-NEXT: %[[SUM:.*]] = tfl.add %arg0, %[[C]]
// CHECK-NEXT: return %[[SUM]]
// BLOCKED-LABEL: @marked
// BLOCKED: tfl.add {{.*}} : tensor<2xf32>
func.func @marked(%x: !q) -> !q {
  %c = arith.constant dense<[1.25, 900.0]> : tensor<2xf32>
  %0 = "tfl.quantize"(%c) {qtype = !q} : (tensor<2xf32>) -> !q
  %1 = "tfl.dequantize"(%0) : (!q) -> tensor<2xf32>
  %2 = "tfl.dequantize"(%x) : (!q) -> tensor<2xf32>
  %3 = tfl.add %2, %1 {fused_activation_function = "NONE"} : tensor<2xf32>
  %4 = "tfl.quantize"(%3) {qtype = !q} : (tensor<2xf32>) -> !q
  return %4 : !q
}

// One op has no integer kernel, and the other an operand without a mark.
// CHECK-LABEL: @in_float
// CHECK: "tfl.sin"{{.*}} -> tensor<2xf32>
// CHECK: tfl.mul {{.*}} : tensor<2xf32>
func.func @in_float(%x: !q, %y: tensor<2xf32>) -> (!q, !q) {
  %0 = "tfl.dequantize"(%x) : (!q) -> tensor<2xf32>
  %1 = "tfl.sin"(%0) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = "tfl.quantize"(%1) {qtype = !q} : (tensor<2xf32>) -> !q
  %3 = tfl.mul %0, %y {fused_activation_function = "NONE"} : tensor<2xf32>
  %4 = "tfl.quantize"(%3) {qtype = !q} : (tensor<2xf32>) -> !q
  return %2, %4 : !q, !q
}
