// RUN: trestle opt %s -tfl-quantize-variables | FileCheck %s

!f = tensor<2xf32>
!q = tensor<2x!quant.uniform<i8:f32, 0.5>>
!v = tensor<!tf_type.resource>

// A variable has one type in all functions.
// CHECK-LABEL: @initialize
// CHECK: %[[X:.*]] = "tfl.quantize"(%arg0)
// CHECK-NEXT: "tfl.assign_variable"(%{{.*}}, %[[X]])
func.func @initialize(%x: !f) {
  %v = "tfl.var_handle"() {shared_name = "v"} : () -> !v
  "tfl.assign_variable"(%v, %x) : (!v, !f) -> ()
  return
}

// CHECK-LABEL: @exchange
// CHECK: "tfl.read_variable"{{.*}} -> tensor<2x!quant.uniform<i8:f32, 5.000000e-01>>
// CHECK-NEXT: "tfl.dequantize"
// CHECK-NEXT: "tfl.assign_variable"(%{{.*}}, %arg0)
func.func @exchange(%x: !q) -> !f {
  %v = "tfl.var_handle"() {shared_name = "v"} : () -> !v
  %old = "tfl.read_variable"(%v) : (!v) -> !f
  %new = "tfl.dequantize"(%x) : (!q) -> !f
  "tfl.assign_variable"(%v, %new) : (!v, !f) -> ()
  return %old : !f
}
