// RUN: trestle run %s | FileCheck %s

// As in TensorFlow, joining no strings gives an empty one.
// CHECK: int32[]
// CHECK-SAME: {{ 0$}}
func.func @main() -> tensor<i32> {
  %0 = "tf.StringJoin"() {separator = "-"} : () -> tensor<!tf_type.string>
  %1 = "tf.StringLength"(%0) : (tensor<!tf_type.string>) -> tensor<i32>
  return %1 : tensor<i32>
}
