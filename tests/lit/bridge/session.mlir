// RUN: trestle opt %s -tf-canonicalize-compile-and-replicate-attributes -tf-executor-tpu-v1-island-coarsening | FileCheck %s --check-prefix=MERGED
// RUN: trestle opt %s -tf-canonicalize-compile-and-replicate-attributes -tf-executor-tpu-v1-island-coarsening -tf-executor-tpu-v1-island-outlining -tf-executor-tpu-v1-island-inlining | FileCheck %s --check-prefix=MERGED
// RUN: trestle opt %s -tf-replicated-clustering-bridge-v1 | FileCheck %s --check-prefix=OUTLINED
// RUN: trestle opt %s -tf-replicated-clustering-bridge-v1 -tf-dialect-to-executor-v1 | FileCheck %s --check-prefix=BACK

!f = tensor<f32>

// MERGED: wraps "tf.Exp"
// MERGED-NEXT: tf_executor.island {
// MERGED-NEXT: "tf.TPUReplicateMetadata"
// MERGED-NEXT: "tf.Abs"
// MERGED-NEXT: "tf.Neg"
// MERGED-NEXT: tf_executor.yield
// MERGED-NOT: module

// OUTLINED: wraps "tf.Exp"
// OUTLINED-NEXT: "tf.PartitionedCall"{{.*}}f = @_tpu_v1_compat_outlined::@[[F:[a-z_0-9]*]]
// OUTLINED: module @_tpu_v1_compat_outlined
// OUTLINED-NEXT: @[[F]]
// OUTLINED-NEXT: "tf.TPUReplicateMetadata"

// BACK: wraps "tf.Abs"({{.*}}) {_tpu_replicate = "c"}
// BACK: wraps "tf.Neg"
// BACK-NOT: module
func.func @main(%x: !f) -> !f {
  %g = tf_executor.graph {
    %0, %c0 = tf_executor.island wraps "tf.Exp"(%x) : (!f) -> !f
    %c1 = tf_executor.island wraps "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 1} : () -> ()
    %2, %c2 = tf_executor.island(%c1) wraps "tf.Abs"(%0) {_tpu_replicate = "c"} : (!f) -> !f
    %3, %c3 = tf_executor.island wraps "tf.Neg"(%2) {_tpu_replicate = "c"} : (!f) -> !f
    tf_executor.fetch %3 : !f
  }
  return %g : !f
}
