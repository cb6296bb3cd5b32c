// Operands and options that have no meaning end in a message.
// RUN: not trestle run %s -s no_fft_length 2>&1 | FileCheck %s --check-prefix=NO-LENGTH
// RUN: not trestle run %s -s two_fft_lengths 2>&1 | FileCheck %s --check-prefix=TWO-LENGTHS
// RUN: not trestle run %s -s fft_of_no_axes 2>&1 | FileCheck %s --check-prefix=NO-AXES
// RUN: not trestle convert %s -s fft_of_no_axes -o %t.tflite 2>&1 | FileCheck %s --check-prefix=NO-AXES
// RUN: not trestle run %s -s encoding 2>&1 | FileCheck %s --check-prefix=ENCODING
// RUN: not trestle run %s -s interpolation 2>&1 | FileCheck %s --check-prefix=INTERPOLATION
// RUN: not trestle run %s -s list_length 2>&1 | FileCheck %s --check-prefix=LIST
// RUN: not trestle run %s -s variable_weights 2>&1 | FileCheck %s --check-prefix=WEIGHTS

// NO-LENGTH: expected shape [1], not [0]
func.func @no_fft_length(%x: tensor<4096xf32>) -> tensor<*xcomplex<f32>> {
  %none = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
  %y = "tf.RFFT"(%x, %none) : (tensor<4096xf32>, tensor<0xi32>) -> tensor<*xcomplex<f32>>
  return %y : tensor<*xcomplex<f32>>
}

// TWO-LENGTHS: expected shape [1], not [2]
func.func @two_fft_lengths(%x: tensor<4x4xf32>) -> tensor<*xcomplex<f32>> {
  %two = "tf.Const"() {value = dense<4> : tensor<2xi32>} : () -> tensor<2xi32>
  %y = "tf.RFFT"(%x, %two) : (tensor<4x4xf32>, tensor<2xi32>) -> tensor<*xcomplex<f32>>
  return %y : tensor<*xcomplex<f32>>
}

// NO-AXES: a Fourier transform needs a length
func.func @fft_of_no_axes(%x: tensor<4096xf32>) -> tensor<*xcomplex<f32>> {
  %none = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>
  %lengths = "exec.identity"(%none) : (tensor<0xi32>) -> tensor<?xi32>
  %y = "exec.fft"(%x, %lengths) : (tensor<4096xf32>, tensor<?xi32>) -> tensor<*xcomplex<f32>>
  return %y : tensor<*xcomplex<f32>>
}

// ENCODING: the encoding 'latin-1' is not supported
!s = tensor<!tf_type.string>
func.func @encoding() -> !s {
  %x = "tf.Const"() {value = dense<"A"> : !s} : () -> !s
  %y = "tf.StringLower"(%x) {encoding = "latin-1"} : (!s) -> !s
  return %y : !s
}

// INTERPOLATION: unsupported op: tf.ImageProjectiveTransformV3
!image = tensor<1x2x2x1xf32>
func.func @interpolation(%x: !image, %transform: tensor<1x8xf32>, %fill: tensor<f32>) -> !image {
  %size = "tf.Const"() {value = dense<2> : tensor<2xi32>} : () -> tensor<2xi32>
  %y = "tf.ImageProjectiveTransformV3"(%x, %transform, %size, %fill) {interpolation = "BICUBIC"}
      : (!image, tensor<1x8xf32>, tensor<2xi32>, tensor<f32>) -> !image
  return %y : !image
}

// LIST: the list does not have num_elements items
!list = tensor<!tf_type.variant<tensor<2xf32>>>
func.func @list_length(%x: tensor<3x2xf32>) -> tensor<?x2xf32> {
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  %list = "tf.TensorListFromTensor"(%x, %shape) : (tensor<3x2xf32>, tensor<1xi32>) -> !list
  %y = "tf.TensorListStack"(%list, %shape) {num_elements = 5} : (!list, tensor<1xi32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// WEIGHTS: operand 1 of exec.fused_dense must be a constant
!matrix = tensor<4x4xf32>
func.func @variable_weights(%x: !matrix) -> !matrix {
  %none = "exec.const"() {value = dense<> : tensor<0xf32>} : () -> tensor<0xf32>
  %y = "exec.fused_dense"(%x, %x, %none, %none) {depth_rank = 1}
      : (!matrix, !matrix, tensor<0xf32>, tensor<0xf32>) -> !matrix
  return %y : !matrix
}
