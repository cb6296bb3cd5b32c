// RUN: trestle opt %s -trestle-tpu-unpartition-calls | FileCheck %s --implicit-check-not=TPU

// CHECK: "tf.StatefulPartitionedCall"(%arg0) {{.*}}f = @step
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %ordinal = "tf.TPUOrdinalSelector"() : () -> tensor<?xi32>
  %y = "tf.TPUPartitionedCall"(%x, %ordinal) {f = @step} : (tensor<f32>, tensor<?xi32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func private @step(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
