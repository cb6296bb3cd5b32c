// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range="min-elements-for-weights=4" -tfl-quantize="enable-dynamic-range-quantization" | FileCheck %s
// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range | FileCheck %s --check-prefix=SMALL
// RUN: trestle opt %s -tfl-prepare-quantize-dynamic-range="enable-float16-quantization exact" | FileCheck %s --check-prefix=HALF

// CHECK: %[[W:.*]] = "tfl.pseudo_qconst"() {{.*}} value = dense<{{\[}}[127, 3], [-127, 4]]>
// CHECK: "tfl.fully_connected"(%arg0, %[[W]], {{.*}}asymmetric_quantize_inputs = true
// SMALL-NOT: quant.uniform
// The bias is beyond half precision.
// HALF-DAG: arith.constant {{.*}} : tensor<2x2xf16>
// HALF-DAG: arith.constant dense<[1.000000e+00, 1.000000e+06]> : tensor<2xf32>
func.func @dense(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = arith.constant dense<[[127.0, 3.3], [-254.0, 7.7]]> : tensor<2x2xf32>
  %b = arith.constant dense<[1.0, 1.0e6]> : tensor<2xf32>
  %0 = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "NONE", keep_num_dims = false, weights_format = "DEFAULT"} : (tensor<1x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
