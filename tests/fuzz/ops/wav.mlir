!s = tensor<!tf_type.string>

func.func @whole(%x: !s) -> (tensor<*xf32>, tensor<i32>) {
  %y:2 = "tf.DecodeWav"(%x)
      : (!s) -> (tensor<*xf32>, tensor<i32>)
  return %y#0, %y#1 : tensor<*xf32>, tensor<i32>
}

func.func @fitted(%x: !s) -> (tensor<*xf32>, tensor<i32>) {
  %y:2 = "tf.DecodeWav"(%x) {desired_channels = 3, desired_samples = 9}
      : (!s) -> (tensor<*xf32>, tensor<i32>)
  return %y#0, %y#1 : tensor<*xf32>, tensor<i32>
}
