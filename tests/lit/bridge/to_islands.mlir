// RUN: trestle opt %s -tf-replicate-to-island=legacy-graph-export=false | FileCheck %s --check-prefix=REPLICAS
// RUN: trestle opt %s -tf-parallel-execute-to-islands=legacy-graph-export=false | FileCheck %s --check-prefix=BRANCHES

!f = tensor<f32>

// REPLICAS-LABEL: @replicas
// REPLICAS: %[[A:[a-z_0-9]*]], %{{.*}} = tf_executor.island
// REPLICAS-NEXT: "tf.Abs"(%arg0) {_parallel_execution_ids = "r0:0", device = "/TPU:4"}
// REPLICAS: %[[B:[a-z_0-9]*]], %{{.*}} = tf_executor.island
// REPLICAS-NEXT: "tf.Abs"(%arg1) {_parallel_execution_ids = "r0:1", device = "/TPU:7"}
// REPLICAS: tf_executor.fetch %[[B]], %[[A]]
func.func @replicas(%a: !f, %b: !f) -> (!f, !f) {
  %g:2 = tf_executor.graph {
    %y:2, %done = tf_executor.island {
      %r:2 = tf_device.replicate([%a, %b] as %x: !f) {n = 2 : i32, devices = {CORE = ["/TPU:4", "/TPU:7"]}} {
        %0 = "tf.Abs"(%x) {device = "CORE"} : (!f) -> !f
        tf_device.return %0 : !f
      }
      tf_executor.yield %r#0, %r#1 : !f, !f
    }
    tf_executor.fetch %y#1, %y#0 : !f, !f
  }
  return %g#0, %g#1 : !f, !f
}

// BRANCHES-LABEL: @branches
// BRANCHES: "tf.Abs"(%arg0) {_parallel_execution_ids = "r3:1,p0:0"}
// BRANCHES: %[[B:[a-z_0-9]*]], %{{.*}} = tf_executor.island
// BRANCHES-NEXT: "tf.Neg"(%arg0) {_parallel_execution_ids = "r3:1,p0:1"}
// BRANCHES: tf_executor.fetch %[[B]]
func.func @branches(%x: !f) -> !f {
  %g = tf_executor.graph {
    %y:2, %done = tf_executor.island wraps "tf_device.parallel_execute"() ({
      %0 = "tf.Abs"(%x) : (!f) -> !f
      tf_device.return %0 : !f
    }, {
      %0 = "tf.Neg"(%x) : (!f) -> !f
      tf_device.return %0 : !f
    }) {_parallel_execution_ids = "r3:1"} : () -> (!f, !f)
    tf_executor.fetch %y#1 : !f
  }
  return %g : !f
}
