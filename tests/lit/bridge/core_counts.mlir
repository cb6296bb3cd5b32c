// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-tpu-reorder-replicate-partitioned-inputs

!t = tensor<3xf32>
func.func @no_cores(%x: !t) -> !t {
  // expected-error @+1 {{requires num_cores_per_replica to be from 1 to 4096}}
  "tf.TPUReplicateMetadata"() {num_cores_per_replica = 0, num_replicas = 1} : () -> ()
  %0 = "tf.TPUPartitionedInputV2"(%x) {is_packed = true, partition_dims = []} : (!t) -> !t
  %1 = "tf.TPUReplicatedInput"(%0) : (!t) -> !t
  return %1 : !t
}

// -----

!t = tensor<3xf32>
func.func @too_many_cores(%x: !t) -> !t {
  // expected-error @+1 {{requires num_cores_per_replica to be from 1 to 4096}}
  "tf.TPUReplicateMetadata"() {num_cores_per_replica = 4097, num_replicas = 1} : () -> ()
  %0 = "tf.TPUPartitionedInputV2"(%x) {is_packed = true, partition_dims = []} : (!t) -> !t
  %1 = "tf.TPUReplicatedInput"(%0) : (!t) -> !t
  return %1 : !t
}
