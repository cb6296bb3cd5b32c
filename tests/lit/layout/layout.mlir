// RUN: trestle opt %s -tf-layout-optimization=force-data-format=NHWC | FileCheck %s
// RUN: trestle opt %s -tf-layout-assignment | FileCheck %s --check-prefix=NO-GPU
// RUN: trestle opt %s -tf-move-transposes=direction=end | FileCheck %s --check-prefix=END

// CHECK-LABEL: @two_layers
// CHECK: "tf.Transpose"(%arg0,
// CHECK-NOT: "tf.Transpose"
// CHECK: "tf.Conv2D"{{.*}}"NHWC"{{.*}}strides = [1, 2, 1, 1]
// CHECK-NOT: "tf.Transpose"
// CHECK: "tf.Tanh"{{.*}} -> tensor<1x4x6x5xf32>
// CHECK-NOT: "tf.Transpose"
// CHECK: "tf.BiasAdd"{{.*}}"NHWC"
// CHECK: "tf.Transpose"{{.*}} -> tensor<1x5x4x6xf32>
// NO-GPU-LABEL: @two_layers
// NO-GPU-NEXT: "tf.Conv2D"{{.*}}"NCHW"
func.func @two_layers(%x: tensor<1x3x8x6xf32>, %filter: tensor<1x1x3x5xf32>, %bias: tensor<5xf32>) -> tensor<1x5x4x6xf32> {
  %0 = "tf.Conv2D"(%x, %filter) {data_format = "NCHW", padding = "SAME", strides = [1, 1, 2, 1]} : (tensor<1x3x8x6xf32>, tensor<1x1x3x5xf32>) -> tensor<1x5x4x6xf32>
  %1 = "tf.Tanh"(%0) : (tensor<1x5x4x6xf32>) -> tensor<1x5x4x6xf32>
  %2 = "tf.BiasAdd"(%1, %bias) {data_format = "NCHW"} : (tensor<1x5x4x6xf32>, tensor<5xf32>) -> tensor<1x5x4x6xf32>
  return %2 : tensor<1x5x4x6xf32>
}

// The axes that remain would come out in the wrong order.
// END-LABEL: @mean_of_reordered_axes
// END: %[[MOVED:.*]] = "tf.Transpose"
// END: "tf.Mean"(%[[MOVED]],
func.func @mean_of_reordered_axes(%x: tensor<2x3x4xf32>) -> tensor<4x3xf32> {
  %order = "tf.Const"() {value = dense<[0, 2, 1]> : tensor<3xi32>} : () -> tensor<3xi32>
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %0 = "tf.Transpose"(%x, %order) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<2x4x3xf32>
  %1 = "tf.Mean"(%0, %axis) : (tensor<2x4x3xf32>, tensor<i32>) -> tensor<4x3xf32>
  return %1 : tensor<4x3xf32>
}
