// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-shape-inference -tfl-raise-to-tf -canonicalize | FileCheck %s

// Ops that lack a part which later code would read.

func.func @pack_of_nothing() -> tensor<*xf32> {
  // expected-error @+1 {{expected 1 or more operands}}
  %0 = "tf.Pack"() : () -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @no_shards() -> tensor<*xf32> {
  // expected-error @+1 {{expected 1 or more operands}}
  %0 = "tf.XlaConcatND"() {num_concats = [1]} : () -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @concat_of_nothing(%axis: tensor<i32>) -> tensor<*xf32> {
  // expected-error @+1 {{expected 1 or more values}}
  %0 = "tf.ConcatV2"(%axis) : (tensor<i32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

func.func @launch_returns_too_little() -> tensor<f32> {
  // expected-error @+1 {{has a use of result #0, which its body does not return}}
  %0 = "tf_device.launch"() ({
    tf_device.return
  }) {device = "CPU"} : () -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @cluster_with_an_argument() -> tensor<f32> {
  // expected-error @+1 {{expects a body without arguments}}
  %0 = "tf_device.cluster"() ({
  ^bb0(%x: tensor<f32>):
    tf_device.return %x : tensor<f32>
  }) : () -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @host_function_without_a_type() {
  // expected-error @+1 {{does not contain 'host_func' function}}
  "tf._XlaHostComputeMlir"() {send_key = "", recv_key = "", host_mlir_module = "\22func.func\22() ({}) {sym_name = \22host_func\22} : () -> ()"} : () -> ()
  return
}

// -----

// CHECK-LABEL: func @sizes_that_are_no_vector
// CHECK: "tf.Conv2DBackpropInput"
// CHECK-SAME: -> tensor<1x?x?x?xf32>
func.func @sizes_that_are_no_vector(%sizes: tensor<2x3xi32>, %filter: tensor<1x1x1x1xf32>, %x: tensor<1x2x2x1xf32>) -> tensor<*xf32> {
  %0 = "tf.Conv2DBackpropInput"(%sizes, %filter, %x) {padding = "SAME", strides = [1, 1, 1, 1]} : (tensor<2x3xi32>, tensor<1x1x1x1xf32>, tensor<1x2x2x1xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
