// RUN: trestle opt %s -trestle-tpu-add-devices | FileCheck %s --check-prefix=DEVICES
// RUN: trestle opt %s -tf-canonicalize-compile-and-replicate-attributes -tf-tpu-cluster-formation --verify-numerics | FileCheck %s --check-prefix=FORMED
// RUN: trestle opt %s -trestle-tpu-add-devices -tf-replicated-clustering-bridge-v2 --verify-numerics | FileCheck %s --check-prefix=OUTLINED
// RUN: trestle opt %s -trestle-tpu-clustering -tf-tpu-rewrite=tpu-compile-metadata-debug | FileCheck %s --check-prefix=COMPILED
// RUN: trestle opt %s -trestle-tpu-clustering -tfrt-lower-cluster-to-runtime-ops-tpu -tf-dialect-to-executor-v2 --verify-numerics | FileCheck %s --check-prefix=GRAPH
// RUN: trestle opt %s -trestle-virtual-devices | FileCheck %s --check-prefix=VIRTUAL
// RUN: trestle opt %s -trestle-virtual-devices -exec-outline-branches | FileCheck %s --check-prefix=THREADS

!f = tensor<f32>

// DEVICES: device:CPU:0", "{{.*}}TPU_SYSTEM:0", "{{.*}}TPU:0", "{{[^"]*}}TPU:1"]

// FORMED: %[[Y:.*]]:2 = tf_device.replicate([%arg0, %arg1] as %[[X:.*]]: tensor<f32>) {n = 2 : i32}
// FORMED-NEXT: "tf_device.cluster"
// FORMED-NEXT: "tf.Square"(%[[X]]) :
// FORMED-NEXT: "tf.CrossReplicaSum"
// FORMED: _replication_info = "step"
// FORMED: "tf.AddV2"(%[[Y]]#0, %[[Y]]#1)

// OUTLINED: tf_device.replicate
// OUTLINED-NEXT: "tf_device.cluster_func"(%{{[a-z0-9]*}}) <{func = @[[F:[a-z_]*]]}>
// OUTLINED: private @[[F]]
// OUTLINED-NEXT: "tf.Const"

// COMPILED: tf_device.replicate{{.*}}TPU_REPLICATED_CORE_0 = ["{{.*}}TPU:0", "{{[^"]*}}TPU:1"]
// COMPILED: "tf._TPUCompileMlir"() <{metadata = "{{.*}}num_replicas: 2{{.*}}mlir_module = "{{.*}}@main{{.*}}tf.Square
// COMPILED: "tf.TPUCompileSucceededAssert"
// COMPILED: "tf_device.launch"() <{device = "TPU_REPLICATED_CORE_0"}>
// COMPILED-NEXT: "tf.TPUExecute"

// GRAPH: wraps "tf._TPUCompileMlir"
// GRAPH-NOT: _TPUCompileMlir
// GRAPH: wraps "tf.TPUExecute"(%arg0, {{.*}}"r0:0", device = "{{.*}}TPU:0"
// GRAPH-NEXT: wraps "tf.TPUExecute"(%arg1, {{.*}}"r0:1", device = "{{.*}}TPU:1"

// VIRTUAL: "tf_device.parallel_execute"
// VIRTUAL-NEXT: "tf.StatefulPartitionedCall"(%arg0)
// VIRTUAL: "tf.StatefulPartitionedCall"(%arg1)
// VIRTUAL: {replicas = true}
// VIRTUAL: %[[ALL:.*]] = "exec.all_gather"
// VIRTUAL: "tf.Sum"(%[[ALL]],

// THREADS: "exec.parallel"(%arg0, %arg1) <{callees = [@{{.*}}, @{{.*}}], replicas = true}>
func.func @main(%a: !f, %b: !f) -> !f {
  %all = "tf.Const"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "step", num_replicas = 2} : () -> ()
  %x = "tf.TPUReplicatedInput"(%a, %b) : (!f, !f) -> !f
  %square = "tf.Square"(%x) {_tpu_replicate = "step"} : (!f) -> !f
  %sum = "tf.CrossReplicaSum"(%square, %all) {_tpu_replicate = "step"} : (!f, tensor<1x2xi32>) -> !f
  %y:2 = "tf.TPUReplicatedOutput"(%sum) : (!f) -> (!f, !f)
  %twice = "tf.AddV2"(%y#0, %y#1) : (!f, !f) -> !f
  return %twice : !f
}
