// RUN: trestle opt %s -tf-device-constant-sinking | FileCheck %s --check-prefix=SUNK
// RUN: trestle opt %s -tf-tpu-cleanup-cluster-attributes | FileCheck %s --check-prefix=CLEAN
// RUN: trestle opt %s -tf-tpu-identity-pruning | FileCheck %s --check-prefix=PRUNED
// RUN: trestle opt %s -tf-xla-inline-device-ops --verify-numerics | FileCheck %s --check-prefix=INLINED
// RUN: trestle opt %s -tf-device-cluster-outlining --verify-numerics | FileCheck %s --check-prefix=OUTLINED

!f = tensor<f32>

// SUNK-LABEL: @main
// SUNK-NOT: tf.Const
// SUNK: "tf_device.cluster"
// SUNK-NEXT: "tf.Const"

// CLEAN: "tf.Identity"(%arg0) {device = "/CPU:0"}
// CLEAN: "tf.Identity"(%0) {device = "/device:TPU_REPLICATED_CORE:0"}
// CLEAN-NEXT: "tf.Mul"({{[^)]*}}) :

// PRUNED: %[[X:.*]] = "tf.Identity"(%arg0)
// PRUNED: "tf.Mul"(%[[X]],
// PRUNED-LABEL: private @called
// PRUNED-NEXT: return %arg0

// INLINED-NOT: tf_device
// INLINED: %[[Y:.*]] = "tf.PartitionedCall"
// INLINED-NEXT: return %[[Y]]

// OUTLINED: "tf_device.cluster_func"(%0, %cst) <{func = @[[F:.*]]}> {kept}
// OUTLINED: func.func private @[[F]](%arg0: tensor<f32>, %arg1: tensor<f32>)
// OUTLINED: "tf.Mul"(%0, %arg1)
func.func @main(%x: !f) -> !f {
  %k = "tf.Const"() {value = dense<3.0> : !f} : () -> !f
  %outside = "tf.Identity"(%x) {device = "/CPU:0"} : (!f) -> !f
  %y = "tf_device.cluster"() ({
    %0 = "tf.Identity"(%outside) {device = "/device:TPU_REPLICATED_CORE:0"} : (!f) -> !f
    %1 = "tf.Mul"(%0, %k) {_class = ["loc:@k"], _replication_info = "c", _xla_compile_device_type = "TPU", device = "/CPU:0"} : (!f, !f) -> !f
    %2 = "tf.PartitionedCall"(%1) {f = @called} : (!f) -> !f
    tf_device.return %2 : !f
  }) {kept} : () -> !f
  return %y : !f
}

func.func private @called(%x: !f) -> !f {
  %0 = "tf.Identity"(%x) : (!f) -> !f
  return %0 : !f
}
