!s = tensor<!tf_type.string>

func.func @base64(%x: !s) -> (!s) {
  %y:1 = "tf.DecodeBase64"(%x)
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @zlib(%x: !s) -> (!s) {
  %y:1 = "tf.DecodeCompressed"(%x) {compression_type = "ZLIB"}
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @gzip(%x: !s) -> (!s) {
  %y:1 = "tf.DecodeCompressed"(%x) {compression_type = "GZIP"}
      : (!s) -> (!s)
  return %y#0 : !s
}
