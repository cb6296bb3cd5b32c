// RUN: trestle opt %s -tfl-prepare-tf | FileCheck %s
// RUN: trestle opt %s -tfl-identify-dilated-conv | FileCheck %s --check-prefix=DILATED

// CHECK-LABEL: @depthwise
// CHECK: %[[FILTER:.*]] = "tf.Reshape"(%arg1, {{.*}} -> tensor<1x2x2x6xf32>
// CHECK: "tfl.depthwise_conv_2d"(%arg0, %[[FILTER]], {{.*}}depth_multiplier = 2
func.func @depthwise(%x: tensor<1x4x4x3xf32>, %w: tensor<2x2x3x2xf32>) -> tensor<1x3x3x6xf32> {
  %0 = "tf.Identity"(%x) : (tensor<1x4x4x3xf32>) -> tensor<1x4x4x3xf32>
  %1 = "tf.DepthwiseConv2dNative"(%0, %w) {padding = "VALID", strides = [1, 1, 1, 1]} : (tensor<1x4x4x3xf32>, tensor<2x2x3x2xf32>) -> tensor<1x3x3x6xf32>
  return %1 : tensor<1x3x3x6xf32>
}

// x[..., None, 1]
// CHECK-LABEL: @slice
// CHECK: "tf.Reshape"(%arg0, {{.*}} -> tensor<2x3x1x4xf32>
// CHECK: begin_mask = 7 : i64, ellipsis_mask = 0 : i64, end_mask = 7 : i64, new_axis_mask = 0 : i64, shrink_axis_mask = 8 : i64
func.func @slice(%x: tensor<2x3x4xf32>) -> tensor<2x3x1xf32> {
  %begin = arith.constant dense<[0, 0, 1]> : tensor<3xi32>
  %end = arith.constant dense<[0, 0, 2]> : tensor<3xi32>
  %steps = arith.constant dense<1> : tensor<3xi32>
  %0 = "tf.StridedSlice"(%x, %begin, %end, %steps) {ellipsis_mask = 1, new_axis_mask = 2, shrink_axis_mask = 4} : (tensor<2x3x4xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) -> tensor<2x3x1xf32>
  return %0 : tensor<2x3x1xf32>
}

// CHECK-LABEL: @learnt_range
// CHECK: "tfl.quantize"{{.*}}!quant.uniform<u8:f32, 2.000000e+00:55>
func.func @learnt_range(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "tf.FakeQuantWithMinMaxArgs"(%x) {min = -110.0 : f32, max = 400.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// Padding on one side is neither SAME nor VALID.
// DILATED-LABEL: @causal
// DILATED-NEXT: "tf.Conv2D"(%arg0, %arg1) <{dilations = [1, 2, 1, 1], explicit_paddings = [0, 0, 4, 0, 0, 0, 0, 0], padding = "EXPLICIT"
func.func @causal(%x: tensor<1x6x1x1xf32>, %w: tensor<3x1x1x1xf32>) -> tensor<1x6x1x1xf32> {
  %block = arith.constant dense<2> : tensor<1xi32>
  %pads = arith.constant dense<[[4, 0]]> : tensor<1x2xi32>
  %crops = arith.constant dense<0> : tensor<1x2xi32>
  %0 = "tf.SpaceToBatchND"(%x, %block, %pads) : (tensor<1x6x1x1xf32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<2x5x1x1xf32>
  %1 = "tf.Conv2D"(%0, %w) {padding = "VALID", strides = [1, 1, 1, 1]} : (tensor<2x5x1x1xf32>, tensor<3x1x1x1xf32>) -> tensor<2x3x1x1xf32>
  %2 = "tf.BatchToSpaceND"(%1, %block, %crops) : (tensor<2x3x1x1xf32>, tensor<1xi32>, tensor<1x2xi32>) -> tensor<1x6x1x1xf32>
  return %2 : tensor<1x6x1x1xf32>
}
