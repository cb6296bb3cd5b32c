// RUN: trestle opt %s -tfl-lift-tflite-flex-ops -verify-diagnostics

func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{cannot become a tf.Exp: its options are damaged}}
  %0 = "tfl.custom"(%x) {custom_code = "FlexExp", custom_option = #tfl<const_bytes : "0x7F2801">} : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}
