!s = tensor<!tf_type.string>

func.func @any(%x: !s) -> (tensor<*xui8>) {
  %y:1 = "tf.DecodeImage"(%x)
      : (!s) -> (tensor<*xui8>)
  return %y#0 : tensor<*xui8>
}

func.func @floats(%x: !s) -> (tensor<*xf32>) {
  %y:1 = "tf.DecodeImage"(%x) {channels = 3, expand_animations = false}
      : (!s) -> (tensor<*xf32>)
  return %y#0 : tensor<*xf32>
}

func.func @grey(%x: !s) -> (tensor<*xui16>) {
  %y:1 = "tf.DecodePng"(%x) {channels = 1}
      : (!s) -> (tensor<*xui16>)
  return %y#0 : tensor<*xui16>
}

func.func @alpha(%x: !s) -> (tensor<*xui8>) {
  %y:1 = "tf.DecodePng"(%x) {channels = 4}
      : (!s) -> (tensor<*xui8>)
  return %y#0 : tensor<*xui8>
}

func.func @cropped(%x: !s) -> (tensor<*xui8>) {
  %window = "tf.Const"() {value = dense<[3, 2, 5, 4]> : tensor<4xi32>} : () -> tensor<4xi32>
  %y:1 = "tf.DecodeAndCropJpeg"(%x, %window) {acceptable_fraction = 0.1 : f32, ratio = 2}
      : (!s, tensor<4xi32>) -> (tensor<*xui8>)
  return %y#0 : tensor<*xui8>
}

func.func @recovered(%x: !s) -> (tensor<*xui8>) {
  %y:1 = "tf.DecodeJpeg"(%x) {try_recover_truncated = true}
      : (!s) -> (tensor<*xui8>)
  return %y#0 : tensor<*xui8>
}

func.func @shape(%x: !s) -> (tensor<3xi32>) {
  %y:1 = "tf.ExtractJpegShape"(%x)
      : (!s) -> (tensor<3xi32>)
  return %y#0 : tensor<3xi32>
}
