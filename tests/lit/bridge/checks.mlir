// RUN: not trestle opt %s -tf-verify-for-export 2>&1 | FileCheck %s --check-prefix=EXPORT
// RUN: not trestle opt %s -verify-clustering-pass 2>&1 | FileCheck %s --check-prefix=CLUSTERED
// RUN: not trestle opt %s -verify-no-outside-compilation-markers 2>&1 | FileCheck %s --check-prefix=MARKERS
// RUN: not trestle opt %s -trestle-tpu-refuse-unsupported 2>&1 | FileCheck %s --check-prefix=DATASET
// RUN: not trestle opt %s -tf-xla-validate-inputs 2>&1 | FileCheck %s --check-prefix=ENTRY

!f = tensor<f32>

// EXPORT: error: {{.*}}single Graph
// CLUSTERED: error: op has outside compilation attribute
// MARKERS: error: 'tf.Abs' op is marked for outside compilation, but is still in its cluster
// DATASET: error: 'tf.ReduceDataset' op is not supported in a TPU computation
// ENTRY: error: the XLA bridge does not support top-level compilation marker
func.func @main(%x: !f, %data: tensor<!tf_type.variant>) attributes {tf.entry_function = {}, _xla_compile_device_type = "CPU"} {
  "tf_device.cluster"() ({
    %0 = "tf.Abs"(%x) {_xla_outside_compilation = "a"} : (!f) -> !f
    %1 = "tf.ReduceDataset"(%data, %x) {f = @add, _xla_compile_device_type = "TPU", Tstate = [f32], Targuments = [], output_types = [f32], output_shapes = [#tf_type.shape<>]} : (tensor<!tf_type.variant>, !f) -> !f
    tf_device.return
  }) : () -> ()
  return
}

func.func private @add(%x: !f) -> !f {
  return %x : !f
}
