// RUN: trestle opt %s -tf-xla-cluster-formation | FileCheck %s --check-prefix=FORMED
// RUN: trestle opt %s -tf-xla-cluster-formation -tf-device-cluster-outlining -tf-xla-rewrite | FileCheck %s --check-prefix=LAUNCHED
// RUN: trestle opt %s -trestle-xla-clustering -tfrt-lower-cluster-to-runtime-ops-non-tpu | FileCheck %s --check-prefix=WHOLE

!f = tensor<f32>
!v = tensor<!tf_type.resource<tensor<f32>>>

// FORMED: %[[CALL:.*]] = "tf_device.cluster"
// FORMED-NEXT: "tf.StatefulPartitionedCall"
// FORMED: %[[MARKED:.*]] = "tf_device.cluster"
// FORMED-NEXT: "tf.Abs"(%[[CALL]]) :
// FORMED-NEXT: "tf.Neg"
// FORMED: return %[[MARKED]]

// LAUNCHED: "tf.XlaLaunch"(%arg1, %arg0) {{.*}}operandSegmentSizes = array<i32: 0, 1, 1>

// The variable is read before the launch.
// WHOLE: %[[READ:.*]] = "tf.ReadVariableOp"(%arg0)
// WHOLE-NEXT: "tf.XlaLaunch"(%[[READ]], %arg1)
// WHOLE-NEXT: "tf.XlaLaunch"
func.func @main(%v: !v, %x: !f) -> !f attributes {tf.entry_function = {}} {
  %0 = "tf.StatefulPartitionedCall"(%v, %x) {f = @compiled, _xla_compile_device_type = "CPU"} : (!v, !f) -> !f
  %1 = "tf.Abs"(%0) {_xla_compile_id = "old"} : (!f) -> !f
  %2 = "tf.Neg"(%1) {_xla_compile_id = "old"} : (!f) -> !f
  %3 = "tf.XlaClusterOutput"(%2) : (!f) -> !f
  return %3 : !f
}

func.func private @compiled(%v: !v, %x: !f) -> !f {
  %0 = "tf.ReadVariableOp"(%v) : (!v) -> !f
  %1 = "tf.Sub"(%0, %x) : (!f, !f) -> !f
  return %1 : !f
}
