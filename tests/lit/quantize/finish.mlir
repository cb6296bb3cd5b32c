// RUN: trestle opt %s -tfl-post-quantize | FileCheck %s
// RUN: trestle opt %s -tfl-post-quantize-remove-qdq | FileCheck %s --check-prefix=MARKS
// RUN: trestle opt %s -tfl-modify-io-nodes="test-io-types=uint8,int8" | FileCheck %s --check-prefix=PORTS
// RUN: not trestle opt %s -tfl-modify-io-nodes="test-io-types=int16,int8" 2>&1 | FileCheck %s --check-prefix=WIDTH
!q = tensor<2x!quant.uniform<i8:f32, 0.5:1>>
!r = tensor<2x!quant.uniform<i8:f32, 0.25>>

// The relu gives the last scale by itself, and the ports become integers.
// CHECK-LABEL: @main(%arg0: tensor<2x!quant.uniform<i8:f32, 5.000000e-01:1>>)
// CHECK-NEXT: %[[Y:.*]] = "tfl.relu"(%arg0) {{.*}} -> tensor<2x!quant.uniform<i8:f32, 2.500000e-01>>
// CHECK-NEXT: return %[[Y]]
// PORTS-LABEL: @main(%arg0: tensor<2x!quant.uniform<u8:f32, 5.000000e-01:129>>)
// PORTS-SAME: -> tensor<2x!quant.uniform<i8:f32, 2.500000e-01>>
// PORTS-NEXT: "tfl.quantize"(%arg0)
// WIDTH: cannot be passed as int16
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tfl.quantize"(%x) {qtype = !q} : (tensor<2xf32>) -> !q
  %1 = "tfl.relu"(%0) : (!q) -> !q
  %2 = "tfl.quantize"(%1) {qtype = !r} : (!q) -> !r
  %3 = "tfl.dequantize"(%2) : (!r) -> tensor<2xf32>
  return %3 : tensor<2xf32>
}

// An inferred mark goes, and one from training stays.
// CHECK-LABEL: @leftovers
// MARKS-LABEL: @leftovers
// MARKS-NEXT: "tfl.sin"
// MARKS-NEXT: "tfl.cos"
// MARKS-NEXT: "tfl.quantize"
// MARKS-NEXT: "tfl.dequantize"
// PORTS-LABEL: @leftovers(%arg0: tensor<2xf32>) -> tensor<2xf32>
func.func @leftovers(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tfl.sin"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tfl.quantize"(%0) {qtype = !q, volatile} : (tensor<2xf32>) -> !q
  %2 = "tfl.dequantize"(%1) : (!q) -> tensor<2xf32>
  %3 = "tfl.cos"(%2) : (tensor<2xf32>) -> tensor<2xf32>
  %4 = "tfl.quantize"(%3) {qtype = !q} : (tensor<2xf32>) -> !q
  %5 = "tfl.dequantize"(%4) : (!q) -> tensor<2xf32>
  return %5 : tensor<2xf32>
}
