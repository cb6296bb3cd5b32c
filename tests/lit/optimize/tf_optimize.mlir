// RUN: trestle opt %s -tf-optimize=exact | FileCheck %s

// CHECK-LABEL: @scaled_convolution
// CHECK: "tf.Conv2D"(%arg0,
// CHECK-NEXT: return
func.func @scaled_convolution(%x: tensor<1x5x5x1xf32>) -> tensor<1x5x5x2xf32> {
  %filter = "tf.Const"() {value = dense<1.5> : tensor<1x1x1x2xf32>} : () -> tensor<1x1x1x2xf32>
  %scale = "tf.Const"() {value = dense<[2.0, 4.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %0 = "tf.Conv2D"(%x, %filter) {padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<1x5x5x1xf32>, tensor<1x1x1x2xf32>) -> tensor<1x5x5x2xf32>
  %1 = "tf.Mul"(%scale, %0) : (tensor<2xf32>, tensor<1x5x5x2xf32>) -> tensor<1x5x5x2xf32>
  return %1 : tensor<1x5x5x2xf32>
}

// CHECK-LABEL: @squeezed_broadcast
// CHECK: %[[SMALL:.*]] = "tf.Reshape"(%arg0, {{.*}} -> tensor<1x3xi32>
// CHECK: "tf.BroadcastTo"(%[[SMALL]], {{.*}} -> tensor<9x3xi32>
func.func @squeezed_broadcast(%x: tensor<3x1xi32>, %wide: tensor<3xi32>, %flat: tensor<2xi32>) -> tensor<9x3xi32> {
  %0 = "tf.BroadcastTo"(%x, %wide) : (tensor<3x1xi32>, tensor<3xi32>) -> tensor<9x3x1xi32>
  %1 = "tf.Reshape"(%0, %flat) : (tensor<9x3x1xi32>, tensor<2xi32>) -> tensor<9x3xi32>
  return %1 : tensor<9x3xi32>
}

// CHECK-LABEL: @whole_spectrum
// CHECK: "tf.FFT"
func.func @whole_spectrum(%x: tensor<8xf32>) -> tensor<8xcomplex<f32>> {
  %0 = "tf.Cast"(%x) : (tensor<8xf32>) -> tensor<8xcomplex<f32>>
  %1 = "tf.FFT"(%0) : (tensor<8xcomplex<f32>>) -> tensor<8xcomplex<f32>>
  return %1 : tensor<8xcomplex<f32>>
}
