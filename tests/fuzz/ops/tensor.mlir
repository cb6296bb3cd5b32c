!s = tensor<!tf_type.string>

func.func @floats(%x: !s) -> (tensor<*xf32>) {
  %y:1 = "tf.ParseTensor"(%x)
      : (!s) -> (tensor<*xf32>)
  return %y#0 : tensor<*xf32>
}

func.func @strings(%x: !s) -> (tensor<*x!tf_type.string>) {
  %y:1 = "tf.ParseTensor"(%x)
      : (!s) -> (tensor<*x!tf_type.string>)
  return %y#0 : tensor<*x!tf_type.string>
}

func.func @raw(%x: !s) -> (tensor<*xi32>) {
  %y:1 = "tf.DecodeRaw"(%x) {little_endian = false}
      : (!s) -> (tensor<*xi32>)
  return %y#0 : tensor<*xi32>
}
