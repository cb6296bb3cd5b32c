!s = tensor<!tf_type.string>

func.func @all(%x: !s) -> (tensor<f32>, tensor<i64>, !s) {
  %f = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %i = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
  %s = "tf.Const"() {value = dense<""> : !s} : () -> !s
  %y:3 = "tf.DecodeCSV"(%x, %f, %i, %s)
      : (!s, tensor<f32>, tensor<i64>, !s) -> (tensor<f32>, tensor<i64>, !s)
  return %y#0, %y#1, %y#2 : tensor<f32>, tensor<i64>, !s
}

func.func @selected(%x: !s) -> (tensor<f32>, tensor<i64>, !s) {
  %f = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %i = "tf.Const"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
  %s = "tf.Const"() {value = dense<""> : !s} : () -> !s
  %y:3 = "tf.DecodeCSV"(%x, %f, %i, %s) {select_cols = [0, 1, 4]}
      : (!s, tensor<f32>, tensor<i64>, !s) -> (tensor<f32>, tensor<i64>, !s)
  return %y#0, %y#1, %y#2 : tensor<f32>, tensor<i64>, !s
}
