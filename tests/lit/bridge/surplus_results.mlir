// RUN: trestle run %s | FileCheck %s

// A launch may have unused results beyond those that it returns.
// CHECK: output0: float32[] = 3
func.func @main() -> tensor<f32> {
  %0:2 = "tf_device.launch"() ({
    %three = "tf.Const"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
    tf_device.return %three : tensor<f32>
  }) {device = "/CPU:0"} : () -> (tensor<f32>, tensor<f32>)
  return %0#0 : tensor<f32>
}
