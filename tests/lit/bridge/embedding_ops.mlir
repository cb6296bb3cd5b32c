// RUN: trestle opt %s -tf-rewrite-tpu-embedding-ops -tf-embedding-program-key | FileCheck %s
// RUN: trestle opt %s -tf-move-tpu-compile-to-front | FileCheck %s --check-prefix=FRONT
// RUN: trestle opt %s -verify-input-dialect-to-executor-pass -o %t

!f = tensor<2x4xf32>
!s = tensor<!tf_type.string>

// CHECK-LABEL: @step
// CHECK-NEXT: %[[DATA:.*]] = "tf.XlaRecvTPUEmbeddingDeduplicationData"
// CHECK-NEXT: %[[X:.*]] = "tf.XlaRecvTPUEmbeddingActivations"(%[[DATA]])
// CHECK-NEXT: "tf.XlaSendTPUEmbeddingGradients"(%[[X]], %arg0, %[[DATA]]) {{.*}}array<i32: 1, 1, 1>
func.func @step(%rate: tensor<f32>) {
  %0 = "tf.RecvTPUEmbeddingActivations"() {config = ""} : () -> !f
  "tf.SendTPUEmbeddingGradients"(%0, %rate) {config = "", operandSegmentSizes = array<i32: 1, 1>} : (!f, tensor<f32>) -> ()
  return
}

// CHECK-LABEL: @key
// CHECK-NEXT: %{{.*}}, %[[KEY:.*]] = "tf._TPUCompileMlir"
// CHECK-NEXT: %[[SPLITS:.*]] = "tf.Prepare"(%[[KEY]])
// CHECK-NEXT: "tf.Neg"(%[[SPLITS]])
// FRONT-LABEL: @key
// FRONT-NEXT: "tf._TPUCompileMlir"
// FRONT-NEXT: "tf.Prepare"(%arg0)
func.func @key(%none: !s) -> !f {
  %0 = "tf.Prepare"(%none) {mini_batch_splits = ""} : (!s) -> !f
  %1 = "tf.Neg"(%0) : (!f) -> !f
  %status, %key = "tf._TPUCompileMlir"() {metadata = "", mlir_module = ""} : () -> (!s, !s)
  return %1 : !f
}
