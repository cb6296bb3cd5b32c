// RUN: trestle opt %s -tf-standard-pipeline=enable-inliner | FileCheck %s

// CHECK-LABEL: @entry
// CHECK-SAME: -> tensor<3xf32>
// CHECK-NEXT: "tf.Exp"(%arg0)
// CHECK-NEXT: return
// CHECK-NOT: func
module attributes {tf.versions = {producer = 1645 : i32}} {
func.func @entry(%x: tensor<3xf32>) -> tensor<*xf32> {
  %y = tf_executor.graph {
    %unused, %0 = tf_executor.island wraps "tf.Log"(%x) : (tensor<3xf32>) -> tensor<*xf32>
    %called, %1 = tf_executor.island wraps "tf.PartitionedCall"(%x) {f = @exp} : (tensor<3xf32>) -> tensor<*xf32>
    tf_executor.fetch %called : tensor<*xf32>
  }
  return %y : tensor<*xf32>
}

func.func private @exp(%x: tensor<*xf32>) -> tensor<*xf32> {
  %y = "tf.Exp"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
}
