// RUN: trestle opt %s -tf-executor-graph-pruning | FileCheck %s --check-prefix=PRUNED
// RUN: trestle opt %s -tf-executor-graph-pruning=ops-to-preserve=tf.Exp | FileCheck %s --check-prefix=KEPT
// RUN: trestle opt %s -tf-executor-to-functional-conversion | FileCheck %s --check-prefix=FLAT
// RUN: trestle opt %s -tf-executor-to-functional-conversion -tf-functional-to-executor-conversion | FileCheck %s --check-prefix=WRAPPED

// PRUNED: "tf.NoOp"
// PRUNED-NOT: "tf.Exp"
// PRUNED: "tf.Abs"

// KEPT: "tf.Exp"

// FLAT-LABEL: func @graph
// FLAT-NEXT: "tf.NoOp"
// FLAT-NEXT: "tf.Exp"
// FLAT-NEXT: %[[R:.*]] = "tf.Abs"(%arg0)
// FLAT-NEXT: return %[[R]]

// WRAPPED: tf_executor.graph
// WRAPPED-NEXT: %[[OUT:.*]], %{{.*}} = tf_executor.island {
// WRAPPED: tf_executor.yield
// WRAPPED: tf_executor.fetch %[[OUT]]
func.func @graph(%x: tensor<f32>) -> tensor<f32> {
  %r = tf_executor.graph {
    %first = tf_executor.island wraps "tf.NoOp"() : () -> ()
    %spare:2 = tf_executor.island wraps "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    %y:2 = tf_executor.island(%first) wraps "tf.Abs"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y#0 : tensor<f32>
  }
  return %r : tensor<f32>
}
