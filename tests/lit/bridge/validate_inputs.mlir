// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-tpu-validate-inputs
// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-tpu-validate-session-inputs

func.func @too_few_inputs(%x: tensor<f32>) {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 3} : () -> ()
  // expected-error @+1 {{number of inputs inconsistent. num_replicas=3 no. of inputs=2}}
  %0 = "tf.TPUReplicatedInput"(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.Abs"(%0) {_tpu_replicate = "c"} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @from_one_cluster_into_another(%x: tensor<f32>) {
  %0 = "tf.Abs"(%x) {_tpu_replicate = "c"} : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{mismatch clusters}}
  %1 = "tf.Neg"(%0) {_tpu_replicate = "d"} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @no_such_core(%x: tensor<f32>) {
  "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 1, num_cores_per_replica = 2} : () -> ()
  // expected-error @+1 {{invalid sharding device 2}}
  %0 = "tf.Abs"(%x) {_tpu_replicate = "c", _XlaSharding = "{maximal device=2}"} : (tensor<f32>) -> tensor<f32>
  return
}
