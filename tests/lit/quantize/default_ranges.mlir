// RUN: trestle opt %s -tfl-default-quant="default-min=-10 default-max=117.5 is-signed" | FileCheck %s
// RUN: not trestle opt %s -tfl-default-quant="default-min=low" 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: default-min must be a number, not 'low'
!q = tensor<2x!quant.uniform<i8:f32, 0.25>>

// CHECK: "tfl.quantize"(%arg0){{.*}} -> tensor<2x!quant.uniform<i8:f32, 5.000000e-01:-108>>
// CHECK: %[[Y:.*]] = "tfl.relu"
// CHECK-NEXT: %[[Q:.*]] = "tfl.quantize"(%[[Y]]){{.*}} -> tensor<2x!quant.uniform<i8:f32, 2.500000e-01>>
// CHECK-NEXT: return %[[Q]]
func.func @only_where_there_is_no_mark(%x: tensor<2xf32>) -> !q {
  %0 = "tfl.relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tfl.quantize"(%0) {qtype = !q} : (tensor<2xf32>) -> !q
  return %1 : !q
}
