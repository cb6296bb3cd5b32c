func.func @main(%signal: tensor<2x9xf32>) -> tensor<*xf32> {
  %0 = "tf.MedianFilter"(%signal) {window = 5 : i64} : (tensor<2x9xf32>) -> tensor<*xf32>
  %1 = "tf.Relu"(%0) : (tensor<*xf32>) -> tensor<*xf32>
  return %1 : tensor<*xf32>
}
