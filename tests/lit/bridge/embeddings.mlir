// RUN: trestle opt %s -tf-tpu-update-embedding-enqueue-op-inputs | FileCheck %s --check-prefix=MODE
// RUN: trestle opt %s -tf-replica-id-to-device-ordinal | FileCheck %s --check-prefix=ORDINAL

!f = tensor<f32>
!ids = tensor<4xi32>
!text = tensor<!tf_type.string>

// MODE: %[[TRAIN:.*]] = "tf.Const"() <{value = dense<"train">
// MODE-NEXT: "tf.EnqueueTPUEmbeddingRaggedTensorBatch"(%arg0, %arg0, %arg1, %[[TRAIN]])
// MODE: %[[INFER:.*]] = "tf.Const"() <{value = dense<"inference">
// MODE-NEXT: "tf.EnqueueTPUEmbeddingRaggedTensorBatch"(%arg0, %arg0, %arg1, %[[INFER]])
// ORDINAL: "tf.EnqueueTPUEmbeddingRaggedTensorBatch"{{.*}}device_ordinal = 1
// ORDINAL: "tf.EnqueueTPUEmbeddingRaggedTensorBatch"{{.*}}device_ordinal = 0
module attributes {tf.devices = ["/job:w/replica:0/task:0/device:CPU:0", "/job:w/replica:0/task:0/device:TPU_SYSTEM:0", "/job:w/replica:0/task:0/device:TPU:0", "/job:w/replica:0/task:0/device:TPU:1"]} {
  func.func @f(%ids: !ids, %weights: tensor<4xf32>, %mode: !text) {
    "tf.EnqueueTPUEmbeddingRaggedTensorBatch"(%ids, %ids, %weights, %mode) {table_ids = [0], _tpu_embedding_layer = "trained", _xla_replica_id = 3} : (!ids, !ids, tensor<4xf32>, !text) -> ()
    "tf.EnqueueTPUEmbeddingRaggedTensorBatch"(%ids, %ids, %weights, %mode) {table_ids = [0], _tpu_embedding_layer = "fixed", _xla_replica_id = 2} : (!ids, !ids, tensor<4xf32>, !text) -> ()
    %0 = "tf.RecvTPUEmbeddingActivations"() {_tpu_embedding_layer = "trained", config = ""} : () -> !f
    %1 = "tf.RecvTPUEmbeddingActivations"() {_tpu_embedding_layer = "fixed", config = ""} : () -> !f
    "tf.SendTPUEmbeddingGradients"(%0) {_tpu_embedding_layer = "trained", config = "", operandSegmentSizes = array<i32: 1, 0>} : (!f) -> ()
    return
  }
}
