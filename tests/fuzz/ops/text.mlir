!s = tensor<!tf_type.string>

func.func @from_utf8(%x: !s) -> (!s) {
  %y:1 = "tf.UnicodeTranscode"(%x) {input_encoding = "UTF-8", output_encoding = "UTF-16-BE"}
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @from_utf16(%x: !s) -> (!s) {
  %y:1 = "tf.UnicodeTranscode"(%x) {input_encoding = "UTF-16", output_encoding = "UTF-16-BE"}
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @from_utf32(%x: !s) -> (!s) {
  %y:1 = "tf.UnicodeTranscode"(%x) {input_encoding = "UTF-32", output_encoding = "UTF-16-BE"}
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @fold(%x: !s) -> (!s) {
  %y:1 = "tf.CaseFoldUTF8"(%x)
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @decompose(%x: !s) -> (!s) {
  %y:1 = "tf.NormalizeUTF8"(%x) {normalization_form = "NFKD"}
      : (!s) -> (!s)
  return %y#0 : !s
}

func.func @split(%x: !s) -> (tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>) {
  %delimiter = "tf.Const"() {value = dense<"(\\s+|\\p{P}|^a)"> : !s} : () -> !s
  %kept = "tf.Const"() {value = dense<"\\p{P}"> : !s} : () -> !s
  %y:4 = "tf.RegexSplitWithOffsets"(%x, %delimiter, %kept)
      : (!s, !s, !s) -> (tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>)
  return %y#0, %y#1, %y#2, %y#3 : tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>
}

func.func @pieces(%x: !s) -> (tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>) {
  %keys = "tf.Const"() {value = dense<["a", "##b", "##ab"]> : tensor<3x!tf_type.string>} : () -> tensor<3x!tf_type.string>
  %ids = "tf.Const"() {value = dense<[0, 1, 2]> : tensor<3xi64>} : () -> tensor<3xi64>
  %table = "tf.AnonymousHashTable"() {key_dtype = !tf_type.string, value_dtype = i64} : () -> tensor<!tf_type.resource>
  "tf.InitializeTableV2"(%table, %keys, %ids) : (tensor<!tf_type.resource>, tensor<3x!tf_type.string>, tensor<3xi64>) -> ()
  %y:4 = "tf.WordpieceTokenizeWithOffsets"(%x, %table) {max_bytes_per_word = 99, split_unknown_characters = true, suffix_indicator = "##",
      unknown_token = "?", use_unknown_token = false}
      : (!s, tensor<!tf_type.resource>) -> (tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>)
  return %y#0, %y#1, %y#2, %y#3 : tensor<*x!tf_type.string>, tensor<*xi64>, tensor<*xi64>, tensor<*xi64>
}
