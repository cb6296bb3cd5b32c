// RUN: trestle opt %s -tf-unbatch-calls --verify-numerics | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: %[[Y:.*]] = "tf.StatefulPartitionedCall"(%arg0, %arg1) {{.*}}f = @scale
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<2xf32>, %w: tensor<f32>) -> tensor<2xf32> {
  %0 = "tf.BatchFunction"(%x, %w) {batch_timeout_micros = 10, f = @scale, max_batch_size = 8,
      num_batch_threads = 1, operandSegmentSizes = array<i32: 1, 1>}
      : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

func.func private @scale(%x: tensor<2xf32>, %w: tensor<f32>) -> tensor<2xf32> {
  %0 = "tf.Mul"(%x, %w) : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
