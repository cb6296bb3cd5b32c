// RUN: trestle opt %s -test-tf-lower-tf | FileCheck %s

// CHECK-LABEL: @shifts_add_up
// CHECK-NOT: tf.Roll
// CHECK: %[[TAIL:.*]] = "tf.Slice"{{.*}} -> tensor<1xf32>
// CHECK: %[[HEAD:.*]] = "tf.Slice"{{.*}} -> tensor<4xf32>
// CHECK: "tf.ConcatV2"(%[[TAIL]], %[[HEAD]],
func.func @shifts_add_up(%x: tensor<5xf32>) -> tensor<5xf32> {
  %shifts = "tf.Const"() {value = dense<[9, -3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %axes = "tf.Const"() {value = dense<[0, -1]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.Roll"(%x, %shifts, %axes) : (tensor<5xf32>, tensor<2xi32>, tensor<2xi32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @half_precision_log_gamma
// CHECK: "tf.Cast"(%arg0) {{.*}} -> tensor<3xf32>
// CHECK-NOT: tf.Lgamma
// CHECK: "tf.Cast"{{.*}} -> tensor<3xf16>
func.func @half_precision_log_gamma(%x: tensor<3xf16>) -> tensor<3xf16> {
  %0 = "tf.Lgamma"(%x) : (tensor<3xf16>) -> tensor<3xf16>
  return %0 : tensor<3xf16>
}

// CHECK-LABEL: @strings_have_no_zero
// CHECK-NEXT: "tf.ZerosLike"
func.func @strings_have_no_zero(%x: tensor<2x!tf_type.string>) -> tensor<2x!tf_type.string> {
  %0 = "tf.ZerosLike"(%x) : (tensor<2x!tf_type.string>) -> tensor<2x!tf_type.string>
  return %0 : tensor<2x!tf_type.string>
}
