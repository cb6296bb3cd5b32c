!s = tensor<!tf_type.string>

func.func @context(%x: !s) -> (tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>) {
  %keys = "tf.Const"() {value = dense<["f", "i", "s"]> : tensor<3x!tf_type.string>} : () -> tensor<3x!tf_type.string>
  %filler = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %y:6 = "exec.parse_examples"(%x, %keys, %filler) {features = [{layout = "dense", dims = [-1, 2]}, {layout = "sparse"}, {layout = "ragged"}]}
      : (!s, tensor<3x!tf_type.string>, tensor<f32>) -> (tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>)
  return %y#0, %y#1, %y#2, %y#3, %y#4, %y#5 : tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>
}

func.func @lists(%x: !s) -> (tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>) {
  %keys = "tf.Const"() {value = dense<["f", "i", "s"]> : tensor<3x!tf_type.string>} : () -> tensor<3x!tf_type.string>
  %optional = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %y:8 = "exec.parse_examples"(%x, %keys, %optional) {features = [{is_list = true, layout = "dense", dims = [2]},
      {is_list = true, layout = "sparse"}, {is_list = true, layout = "ragged"}]}
      : (!s, tensor<3x!tf_type.string>, tensor<i1>) -> (tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>)
  return %y#0, %y#1, %y#2, %y#3, %y#4, %y#5, %y#6, %y#7 : tensor<*xf32>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>, tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>
}

func.func @json(%x: !s) -> !s {
  %y = "tf.DecodeJSONExample"(%x) : (!s) -> !s
  return %y : !s
}
