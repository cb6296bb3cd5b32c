// RUN: trestle opt %s -tf-tensor-list-ops-decomposition | FileCheck %s --implicit-check-not=variant

// Gradients add lists, and start from a list of zeros.
// CHECK: %[[ZEROS:.*]] = "tf.ZerosLike"({{.*}} -> tensor<4x2xf32>
// CHECK: "tf.AddN"({{.*}}, %[[ZEROS]]) {{.*}} -> tensor<4x2xf32>
!list = tensor<!tf_type.variant<tensor<2xf32>>>
func.func @main(%rows: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %list = "tf.TensorListFromTensor"(%rows, %shape) : (tensor<4x2xf32>, tensor<1xi32>) -> !list
  %zeros = "tf.ZerosLike"(%list) : (!list) -> !list
  %sum = "tf.AddN"(%list, %zeros) : (!list, !list) -> !list
  %y = "tf.TensorListStack"(%sum, %shape) : (!list, tensor<1xi32>) -> tensor<4x2xf32>
  return %y : tensor<4x2xf32>
}
