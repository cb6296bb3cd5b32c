// RUN: trestle opt %s -split-input-file -verify-diagnostics

// Nothing is rejected for what is merely unknown.
func.func @unknown_shapes(%x: tensor<*xf32>, %m: tensor<?x?x?xf32>, %list: tensor<?xi32>) {
  %0 = "tf.Slice"(%x, %list, %list) : (tensor<*xf32>, tensor<?xi32>, tensor<?xi32>) -> tensor<2x2xf32>
  %1 = "tf.BatchMatMulV2"(%m, %m) : (tensor<?x?x?xf32>, tensor<?x?x?xf32>) -> tensor<9x3x1xf32>
  %2 = "tf.Transpose"(%m, %list) : (tensor<?x?x?xf32>, tensor<?xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @reshape_with_two_wildcards(%x: tensor<24xf32>) {
  %shape = "tf.Const"() {value = dense<[-1, 2, -1]> : tensor<3xi32>} : () -> tensor<3xi32>
  // expected-error @+1 {{multiple dynamic dimensions at indices 0 and 2}}
  %0 = "tf.Reshape"(%x, %shape) : (tensor<24xf32>, tensor<3xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @stitch_with_a_huge_index(%data: tensor<2xf32>) {
  %indices = "tf.Const"() {value = dense<[0, 2147483647]> : tensor<2xi32>} : () -> tensor<2xi32>
  // expected-error @+1 {{missing index 1}}
  %0 = "tf.DynamicStitch"(%indices, %data) : (tensor<2xi32>, tensor<2xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @pieces_differ_twice(%a: tensor<2x3x4xi8>, %b: tensor<2x5x6xi8>, %axis: tensor<i32>) {
  // expected-error @+1 {{expected dimension at index 2: 4}}
  %0 = "tf.ConcatV2"(%a, %b, %axis) : (tensor<2x3x4xi8>, tensor<2x5x6xi8>, tensor<i32>) -> tensor<*xi8>
  return
}

// -----

func.func @too_few_items(%x: tensor<3x7xf32>) {
  // expected-error @+1 {{result count must be equal to 3}}
  %0:2 = "tf.Unpack"(%x) {axis = -2} : (tensor<3x7xf32>) -> (tensor<7xf32>, tensor<7xf32>)
  return
}

// -----

func.func @missing_branch(%condition: tensor<i1>) {
  // expected-error @+1 {{expects 'else_branch' (@nowhere) to point to a defined function}}
  "tf.If"(%condition) {then_branch = @idle, else_branch = @nowhere, is_stateless = true} : (tensor<i1>) -> ()
  return
}
func.func private @idle()

// -----

func.func @channels_first_bias(%x: tensor<1x6x9x9xf32>, %bias: tensor<9xf32>) {
  // expected-error @+1 {{found 6 and 9, respectively}}
  %0 = "tf.BiasAdd"(%x, %bias) {data_format = "NCHW"} : (tensor<1x6x9x9xf32>, tensor<9xf32>) -> tensor<*xf32>
  return
}
