// RUN: trestle opt %s -exec-form-layers | FileCheck %s
!image = tensor<1x5x5x2xf32>
!padded = tensor<1x6x8x2xf32>
!pads = tensor<4x2xi32>

// Each channel is repeated for its multiplier.
// CHECK-LABEL: @depthwise
// CHECK: dense<[0, 0, 0, 1, 1, 1]>
// CHECK: %[[REPEATED:.*]] = "exec.gather"(%arg0,
// CHECK: "exec.fused_conv"(%[[REPEATED]], {{.*}}groups = 6{{.*}}"EXPLICIT", pads = [0, 1, 2, 1]{{.*}}tensor<3x3x1x6xf32>
func.func @depthwise(%x: !image) -> tensor<1x4x6x6xf32> {
  %w = "exec.const"() {value = dense<1.0> : tensor<3x3x2x3xf32>} : () -> tensor<3x3x2x3xf32>
  %0 = "exec.conv"(%x, %w) {depthwise = true, padding = "EXPLICIT", pads = [0, 1, 2, 1], strides = [1, 1]} : (!image, tensor<3x3x2x3xf32>) -> tensor<1x4x6x6xf32>
  return %0 : tensor<1x4x6x6xf32>
}

// Zeros may win a maximum unless no value is negative.
// CHECK-LABEL: @padded_pools
// CHECK: %[[PADDED:.*]] = "exec.pad"(%arg0
// CHECK: "exec.pool"(%[[PADDED]]) {{.*}}"VALID"
// CHECK: %[[RELU:.*]] = "exec.activate"
// CHECK-NEXT: "exec.pool"(%[[RELU]]) {{.*}}"EXPLICIT"
func.func @padded_pools(%x: !image) -> (tensor<1x4x6x2xf32>, tensor<1x4x6x2xf32>) {
  %pads = "exec.const"() {value = dense<[[0, 0], [0, 1], [2, 1], [0, 0]]> : !pads} : () -> !pads
  %zero = "exec.const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %0 = "exec.pad"(%x, %pads, %zero) : (!image, !pads, tensor<f32>) -> !padded
  %1 = "exec.pool"(%0) {combiner = "max", padding = "VALID", strides = [1, 1, 1, 1], window = [1, 3, 3, 1]} : (!padded) -> tensor<1x4x6x2xf32>
  %2 = "exec.activate"(%x) {activation = ["clamp", 0.0 : f32, 6.0 : f32]} : (!image) -> !image
  %3 = "exec.pad"(%2, %pads, %zero) : (!image, !pads, tensor<f32>) -> !padded
  %4 = "exec.pool"(%3) {combiner = "max", padding = "VALID", strides = [1, 1, 1, 1], window = [1, 3, 3, 1]} : (!padded) -> tensor<1x4x6x2xf32>
  return %1, %4 : tensor<1x4x6x2xf32>, tensor<1x4x6x2xf32>
}

// CHECK-LABEL: @einsums
// CHECK: "exec.fused_dense"(%arg0, {{.*}}depth_rank = 2 : i64, transposed = true
// CHECK: exec.einsum
func.func @einsums(%x: tensor<?x3x4xf32>) -> (tensor<?x5xf32>, tensor<5x?xf32>) {
  %w = "exec.const"() {value = dense<1.0> : tensor<5x3x4xf32>} : () -> tensor<5x3x4xf32>
  %0 = "exec.einsum"(%x, %w) {equation = "abc,dbc->ad"} : (tensor<?x3x4xf32>, tensor<5x3x4xf32>) -> tensor<?x5xf32>
  %1 = "exec.einsum"(%x, %w) {equation = "abc,dbc->da"} : (tensor<?x3x4xf32>, tensor<5x3x4xf32>) -> tensor<5x?xf32>
  return %0, %1 : tensor<?x5xf32>, tensor<5x?xf32>
}

// CHECK-LABEL: @joined_images
// CHECK-DAG: %[[FIRST:.*]] = "exec.const"{{.*}}1.000000e+00], [2.000000e+00]]]]>
// CHECK-DAG: %[[SECOND:.*]] = "exec.const"{{.*}}dense<3.000000e+00>
// CHECK: %[[A:.*]] = "exec.fused_conv"(%arg0, %[[FIRST]],
// CHECK-NEXT: %[[B:.*]] = "exec.fused_conv"(%arg1, %[[SECOND]],
// CHECK-NEXT: "exec.add"(%[[A]], %[[B]])
func.func @joined_images(%a: tensor<1x200x200x2xf32>, %b: tensor<1x200x200x1xf32>) -> tensor<1x200x200x1xf32> {
  %axis = "exec.const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %w = "exec.const"() {value = dense<[[[[1.0], [2.0], [3.0]]]]> : tensor<1x1x3x1xf32>} : () -> tensor<1x1x3x1xf32>
  %0 = "exec.concat"(%axis, %a, %b) : (tensor<i32>, tensor<1x200x200x2xf32>, tensor<1x200x200x1xf32>) -> tensor<1x200x200x3xf32>
  %1 = "exec.conv"(%0, %w) {padding = "VALID", strides = [1, 1]} : (tensor<1x200x200x3xf32>, tensor<1x1x3x1xf32>) -> tensor<1x200x200x1xf32>
  return %1 : tensor<1x200x200x1xf32>
}

// CHECK-LABEL: @line
// CHECK: %[[IMAGE:.*]] = "exec.expand_dims"(%arg0,
// CHECK: %[[Y:.*]] = "exec.fused_conv"(%[[IMAGE]], {{.*}}dilations = [1, 3]{{.*}}pads = [0, 0, 4, 1], strides = [1, 2]
// CHECK-NEXT: "exec.squeeze"(%[[Y]])
func.func @line(%x: tensor<?x10x2xf32>) -> tensor<?x5x4xf32> {
  %w = "exec.const"() {value = dense<1.0> : tensor<3x2x4xf32>} : () -> tensor<3x2x4xf32>
  %0 = "exec.conv"(%x, %w) {dilations = [3], padding = "EXPLICIT", pads = [4, 1], strides = [2]} : (tensor<?x10x2xf32>, tensor<3x2x4xf32>) -> tensor<?x5x4xf32>
  return %0 : tensor<?x5x4xf32>
}

// CHECK-LABEL: @volume
// CHECK: "exec.patches"(%arg0, {{.*}}strides = [1, 2, 1, 1, 1], window = [1, 3, 1, 1, 1]
// CHECK: "exec.fused_conv"{{.*}}strides = [1, 3]{{.*}} : (tensor<?x5x6x6xf32>, tensor<2x1x6x4xf32>,
// CHECK-NEXT: "exec.reshape"{{.*}} -> tensor<?x2x5x2x4xf32>
func.func @volume(%x: tensor<?x4x5x6x2xf32>) -> tensor<?x2x5x2x4xf32> {
  %w = "exec.const"() {value = dense<1.0> : tensor<3x2x1x2x4xf32>} : () -> tensor<3x2x1x2x4xf32>
  %0 = "exec.conv"(%x, %w) {padding = "SAME", strides = [2, 1, 3]} : (tensor<?x4x5x6x2xf32>, tensor<3x2x1x2x4xf32>) -> tensor<?x2x5x2x4xf32>
  return %0 : tensor<?x2x5x2x4xf32>
}

// CHECK-LABEL: @volumes_that_stay
// CHECK-NOT: exec.patches
func.func @volumes_that_stay(%open: tensor<1x?x5x6x2xf32>, %grouped: tensor<1x4x5x6x4xf32>) -> (tensor<1x?x5x6x4xf32>, tensor<1x4x5x6x4xf32>) {
  %w = "exec.const"() {value = dense<1.0> : tensor<3x2x1x2x4xf32>} : () -> tensor<3x2x1x2x4xf32>
  %0 = "exec.conv"(%open, %w) {padding = "SAME", strides = [1, 1, 1]} : (tensor<1x?x5x6x2xf32>, tensor<3x2x1x2x4xf32>) -> tensor<1x?x5x6x4xf32>
  %1 = "exec.conv"(%grouped, %w) {padding = "SAME", strides = [1, 1, 1]} : (tensor<1x4x5x6x4xf32>, tensor<3x2x1x2x4xf32>) -> tensor<1x4x5x6x4xf32>
  return %0, %1 : tensor<1x?x5x6x4xf32>, tensor<1x4x5x6x4xf32>
}

// Only the first gives the leading axes back as they were.
// CHECK-LABEL: @dense_between_reshapes
// CHECK: %[[SAME:.*]] = "exec.fused_dense"(%arg0, {{.*}} -> tensor<?x3x4x5xf32>
// CHECK: %[[OTHER:.*]] = "exec.reshape"{{.*}} -> tensor<?x4x3x5xf32>
// CHECK-NEXT: return %[[SAME]], %[[OTHER]]
func.func @dense_between_reshapes(%x: tensor<?x3x4x2xf32>) -> (tensor<?x3x4x5xf32>, tensor<?x4x3x5xf32>) {
  %w = "exec.const"() {value = dense<1.0> : tensor<2x5xf32>} : () -> tensor<2x5xf32>
  %rows = "exec.const"() {value = dense<[-1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %same = "exec.const"() {value = dense<[-1, 3, 4, 5]> : tensor<4xi32>} : () -> tensor<4xi32>
  %other = "exec.const"() {value = dense<[-1, 4, 3, 5]> : tensor<4xi32>} : () -> tensor<4xi32>
  %0 = "exec.reshape"(%x, %rows) : (tensor<?x3x4x2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %1 = "exec.matmul"(%0, %w) : (tensor<?x2xf32>, tensor<2x5xf32>) -> tensor<?x5xf32>
  %2 = "exec.reshape"(%1, %same) : (tensor<?x5xf32>, tensor<4xi32>) -> tensor<?x3x4x5xf32>
  %3 = "exec.matmul"(%0, %w) : (tensor<?x2xf32>, tensor<2x5xf32>) -> tensor<?x5xf32>
  %4 = "exec.reshape"(%3, %other) : (tensor<?x5xf32>, tensor<4xi32>) -> tensor<?x4x3x5xf32>
  return %2, %4 : tensor<?x3x4x5xf32>, tensor<?x4x3x5xf32>
}
