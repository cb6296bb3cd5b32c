// A program is really compiled, so what is wrong in it is reported.
// RUN: not trestle run %s 2>&1 | FileCheck %s

// CHECK: tf.Abs{{.*}}operand
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %status, %key = "tf._TPUCompileMlir"() {metadata = "", mlir_module = "func.func @main(%x: tensor<f32>) -> tensor<f32> { %0 = \22tf.Abs\22(%x, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32> return %0 : tensor<f32> }"} : () -> (tensor<!tf_type.string>, tensor<3x!tf_type.string>)
  "tf.TPUCompileSucceededAssert"(%status) : (tensor<!tf_type.string>) -> ()
  %y = "tf.TPUExecute"(%x, %key) : (tensor<f32>, tensor<3x!tf_type.string>) -> tensor<f32>
  return %y : tensor<f32>
}
