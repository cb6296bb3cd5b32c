// RUN: trestle opt %s -exec-lower | FileCheck %s

// CHECK-LABEL: func @window
// CHECK: %[[POOL:.*]] = "exec.pool"(%arg0) {{.*}}combiner = "mul"{{.*}}window = [2]
// CHECK: "exec.mul"(%[[POOL]], %arg1)
func.func @window(%x: tensor<5xf32>, %init: tensor<f32>) -> tensor<4xf32> {
  %one = arith.constant dense<1> : tensor<1xi64>
  %two = arith.constant dense<2> : tensor<1xi64>
  %0 = "tfl.reduce_window"(%x, %init, %two, %one, %one) {reduce_function = "MUL"} : (tensor<5xf32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// The options are SAME, and strides of 3 and 2. An op with no such options stays.
// CHECK-LABEL: func @transposed_convolution
// CHECK: "exec.conv_input_grad"{{.*}}padding = "SAME", strides = [2, 3]
// CHECK: "tfl.custom"
func.func @transposed_convolution(%x: tensor<1x2x2x1xf32>, %w: tensor<1x2x3x1xf32>, %b: tensor<1xf32>) -> (tensor<1x4x6x1xf32>, tensor<1x4x6x1xf32>) {
  %0 = "tfl.custom"(%x, %w, %b) {custom_code = "Convolution2DTransposeBias", custom_option = #tfl<const_bytes : "0x010000000300000002000000">} : (tensor<1x2x2x1xf32>, tensor<1x2x3x1xf32>, tensor<1xf32>) -> tensor<1x4x6x1xf32>
  %1 = "tfl.custom"(%x, %w, %b) {custom_code = "Convolution2DTransposeBias", custom_option = #tfl<const_bytes : "0x01">} : (tensor<1x2x2x1xf32>, tensor<1x2x3x1xf32>, tensor<1xf32>) -> tensor<1x4x6x1xf32>
  return %0, %1 : tensor<1x4x6x1xf32>, tensor<1x4x6x1xf32>
}
