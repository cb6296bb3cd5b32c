// RUN: trestle opt %s -tf-replicate-tensor-list-init-ops | FileCheck %s

// CHECK: %[[A:.*]] = "tf.TensorListReserve"
// CHECK-NEXT: %[[B:.*]] = "tf.TensorListReserve"
// CHECK: return %[[B]], %[[A]]
!list = tensor<!tf_type.variant<tensor<*xf32>>>
func.func @f(%n: tensor<i32>) -> (!list, !list) {
  %0 = "tf.TensorListReserve"(%n, %n) : (tensor<i32>, tensor<i32>) -> !list
  return %0, %0 : !list, !list
}
