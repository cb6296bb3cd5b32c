// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-to-mlrt

func.func @no_key(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{run tf-mlrt-assign-op-key first}}
  %y = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @regions(%p: tensor<i1>) {
  // expected-error @below {{its regions must become functions first}}
  "tf.IfRegion"(%p) ({
    "tf.Yield"() : () -> ()
  }, {
    "tf.Yield"() : () -> ()
  }) {is_stateless = true} : (tensor<i1>) -> ()
  return
}

// -----

func.func @missing_stream() {
  // expected-error @below {{refers to @nothing, which is not a function}}
  %handle = mlrt.async() {callee = @nothing} : () -> !mlrt.async_handle
  return
}
