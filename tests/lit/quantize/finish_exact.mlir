// RUN: trestle opt %s -tfl-post-quantize="exact emit-quant-adaptor-ops" | FileCheck %s
!q = tensor<2x!quant.uniform<i8:f32, 0.5:1>>
!r = tensor<2x!quant.uniform<i8:f32, 0.25>>
!fine = tensor<2x!quant.uniform<i8:f32, 1.0e-9>>

// CHECK-LABEL: @rounded_twice
// CHECK-NEXT: %[[Y:.*]] = "tfl.quantize"(%arg0) {{.*}} -> tensor<2x!quant.uniform<i8:f32, 2.500000e-01>>
// CHECK-NEXT: return %[[Y]]
func.func @rounded_twice(%x: tensor<2xf32>) -> !r {
  %0 = "tfl.quantize"(%x) {qtype = !q, volatile} : (tensor<2xf32>) -> !q
  %1 = "tfl.quantize"(%0) {qtype = !r} : (!q) -> !r
  return %1 : !r
}

// LiteRT would abort on a sum with so fine a scale.
// CHECK-LABEL: @keeps_a_sum_within_its_limits
// CHECK-NEXT: tfl.add{{.*}}5.000000e-01:1>>{{$}}
// CHECK: "tfl.quantize"
func.func @keeps_a_sum_within_its_limits(%x: !q) -> !fine {
  %0 = tfl.add %x, %x {fused_activation_function = "NONE"} : !q
  %1 = "tfl.quantize"(%0) {qtype = !fine} : (!q) -> !fine
  return %1 : !fine
}
