// RUN: not trestle opt %s -tf-verify-for-export 2>&1 | FileCheck %s --check-prefix=EXPORT
// RUN: not trestle opt %s -verify-clustering-pass 2>&1 | FileCheck %s --check-prefix=CLUSTERED
// RUN: not trestle opt %s -verify-no-outside-compilation-markers 2>&1 | FileCheck %s --check-prefix=MARKERS
// RUN: not trestle opt %s -trestle-tpu-refuse-unsupported 2>&1 | FileCheck %s --check-prefix=EMBEDDING
// RUN: not trestle opt %s -tf-xla-validate-inputs 2>&1 | FileCheck %s --check-prefix=ENTRY

!f = tensor<f32>

// EXPORT: error: {{.*}}single Graph
// CLUSTERED: error: op has outside compilation attribute
// MARKERS: error: 'tf.Abs' op is marked for outside compilation, but is still in its cluster
// EMBEDDING: error: 'tf.Neg' op needs the passes for TPU embeddings and SparseCore
// ENTRY: error: the XLA bridge does not support top-level compilation marker
func.func @main(%x: !f) attributes {tf.entry_function = {}, _xla_compile_device_type = "CPU"} {
  "tf_device.cluster"() ({
    %0 = "tf.Abs"(%x) {_xla_outside_compilation = "a"} : (!f) -> !f
    %1 = "tf.Neg"(%x) {_embedding_pipelining = "forward"} : (!f) -> !f
    tf_device.return
  }) : () -> ()
  return
}
