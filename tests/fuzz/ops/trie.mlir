!s = tensor<!tf_type.string>
!model = tensor<?xui8>
!texts = tensor<?x!tf_type.string>
!i = tensor<?xi64>

func.func @normalize(%x: !s) -> (!texts, !i, !i) {
  %text = "tf.Const"() {value = dense<["abab\00\C3\89, b"]> : tensor<1x!tf_type.string>} : () -> tensor<1x!tf_type.string>
  %model = "tf.DecodeRaw"(%x) : (!s) -> !model
  %y:3 = "tf.FastBertNormalize"(%text, %model) {get_offsets = true}
      : (tensor<1x!tf_type.string>, !model) -> (!texts, !i, !i)
  return %y#0, %y#1, %y#2 : !texts, !i, !i
}

func.func @tokenize(%x: !s) -> (!texts, !i) {
  %text = "tf.Const"() {value = dense<["abab\00\C3\89, b"]> : tensor<1x!tf_type.string>} : () -> tensor<1x!tf_type.string>
  %model = "tf.DecodeRaw"(%x) : (!s) -> !model
  %y:5 = "tf.FastWordpieceTokenizeWithOffsets"(%text, %model)
      : (tensor<1x!tf_type.string>, !model) -> (!texts, !i, !i, !i, !i)
  return %y#0, %y#1 : !texts, !i
}
