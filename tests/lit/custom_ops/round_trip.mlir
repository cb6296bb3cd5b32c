// RUN: trestle opt %s -tfl-keep-tf-ops=flex | FileCheck %s --check-prefix=FLEX
// RUN: trestle opt %s -tfl-keep-tf-ops="flex custom" | FileCheck %s --check-prefix=BOTH
// RUN: trestle opt %s -tfl-keep-tf-ops=flex -tfl-lift-tflite-flex-ops | FileCheck %s
// RUN: trestle opt %s -tfl-keep-tf-ops=custom -tfl-lift-tflite-flex-ops | FileCheck %s

// FLEX: custom_code = "FlexLeakyRelu"
// FLEX-NEXT: "tf.Mine"
// FLEX-NEXT: "tf.PartitionedCall"
// BOTH: custom_code = "FlexLeakyRelu"
// BOTH-NEXT: custom_code = "Mine"
// CHECK: "tf.LeakyRelu"(%arg0) <{alpha = 2.500000e-01 : f32}>
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = "tf.LeakyRelu"(%x) {alpha = 0.25 : f32} : (tensor<3xf32>) -> tensor<3xf32>
  %1 = "tf.Mine"(%0) {sizes = [1, 2]} : (tensor<3xf32>) -> tensor<3xf32>
  %2 = "tf.PartitionedCall"(%1) {f = @main} : (tensor<3xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}
