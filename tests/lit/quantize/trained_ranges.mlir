// RUN: trestle opt %s -tfl-keep-trained-ranges | FileCheck %s

// CHECK: %[[Q:.*]] = "tfl.quantize"(%arg0){{.*}} -> tensor<2x!quant.uniform<i8:f32, 5.000000e-01:-108>>
// CHECK-NEXT: %[[X:.*]] = "tfl.dequantize"(%[[Q]])
// CHECK-NEXT: "tf.FakeQuantWithMinMaxArgs"(%[[X]]) {{.*}}num_bits = 4
func.func @only_whole_bytes(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.FakeQuantWithMinMaxArgs"(%x) {min = -10.0 : f32, max = 117.5 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %1 = "tf.FakeQuantWithMinMaxArgs"(%0) {min = 0.0 : f32, max = 15.0 : f32, num_bits = 4} : (tensor<2xf32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
