// RUN: trestle opt %s -tf-tpu-partitioned-op-conversion | FileCheck %s --check-prefix=V2
// RUN: trestle opt %s -tf-tpu-partitioned-op-conversion -tf-tpu-reorder-replicate-partitioned-inputs | FileCheck %s --check-prefix=REORDERED
// RUN: trestle opt %s -tf-tpu-resource-partition | FileCheck %s --check-prefix=VARIABLE
// RUN: trestle opt %s -tf-tpu-sharding-identification | FileCheck %s --check-prefix=SHARDING

!half = tensor<2x1xf32>
!whole = tensor<2x2xf32>

// V2-LABEL: @inputs
// V2-COUNT-2: "tf.TPUPartitionedInputV2"({{.*}}partition_dims = [1, 2]
// REORDERED-LABEL: @inputs
// REORDERED-NEXT: %[[LEFT:.*]] = "tf.TPUReplicatedInput"(%arg0, %arg2)
// REORDERED-NEXT: %[[RIGHT:.*]] = "tf.TPUReplicatedInput"(%arg1, %arg3)
// REORDERED-NEXT: "tf.TPUPartitionedInputV2"(%[[LEFT]], %[[RIGHT]])
func.func @inputs(%a0: !half, %a1: !half, %b0: !half, %b1: !half) -> !whole {
  %a = "tf.TPUPartitionedInput"(%a0, %a1) {partition_dim = 1} : (!half, !half) -> !whole
  %b = "tf.TPUPartitionedInput"(%b0, %b1) {partition_dim = 1} : (!half, !half) -> !whole
  %x = "tf.TPUReplicatedInput"(%a, %b) : (!whole, !whole) -> !whole
  return %x : !whole
}

// VARIABLE-LABEL: @variable
// VARIABLE-NEXT: %[[A:.*]] = "tf.ReadVariableOp"(%arg0)
// VARIABLE-NEXT: %[[B:.*]] = "tf.ReadVariableOp"(%arg1)
// VARIABLE-NEXT: %[[X:.*]] = "tf.TPUPartitionedInputV2"(%[[A]], %[[B]])
// VARIABLE-NEXT: "tf_device.cluster_func"(%[[X]], %arg2)
// VARIABLE-NEXT: %[[Y:.*]]:2 = "tf.TPUPartitionedOutputV2"
// VARIABLE-NEXT: "tf.AssignVariableOp"(%arg0, %[[Y]]#0)
// VARIABLE-NEXT: "tf.AssignVariableOp"(%arg1, %[[Y]]#1)
// The first input has its sharding from the variable, and the second from a hint.
// SHARDING-LABEL: @variable
// SHARDING: input_sharding_configuration = ["{devices=[1,2]0,1}", "{devices=[2,1]0,1}"]
// SHARDING-SAME: output_sharding_configuration = ["{devices=[1,2]0,1}"]
!part = tensor<!tf_type.resource<!half>>
!all = tensor<!tf_type.resource<!whole>>
func.func @variable(%left: !part, %right: !part, %x: !whole) {
  %v = "tf.TPUPartitionedInputV2"(%left, %right) {partition_dims = [1, 2], _XlaSharding = "{devices=[1,2]0,1}"} : (!part, !part) -> !all
  %0 = "tf.ReadVariableOp"(%v) : (!all) -> !whole
  %1 = "tf_device.cluster_func"(%0, %x) {func = @program, num_cores_per_replica = 2, use_spmd_for_xla_partitioning = true} : (!whole, !whole) -> !whole
  "tf.AssignVariableOp"(%v, %1) : (!all, !whole) -> ()
  return
}
func.func private @program(%old: !whole, %x: !whole) -> !whole {
  %0 = "tf.XlaSharding"(%x) {_XlaSharding = "{devices=[2,1]0,1}"} : (!whole) -> !whole
  %1 = "tf.Sub"(%old, %0) : (!whole, !whole) -> !whole
  return %1 : !whole
}
