// RUN: trestle opt %s -tf-xla-call-module-serialization --verify-numerics 2>&1 | FileCheck %s --check-prefix=STORED --implicit-check-not=@twice --implicit-check-not=unverified
// RUN: trestle opt %s -tf-xla-call-module-serialization -tf-shape-inference -tf-xla-call-module-deserialization | FileCheck %s --check-prefixes=CHECK,OPEN
// RUN: trestle opt %s -tf-xla-call-module-serialization -tf-shape-inference=enable-stablehlo-propagation -tf-xla-call-module-deserialization | FileCheck %s --check-prefixes=CHECK,FIXED

// STORED: module = "ML\EFR{{.*}}StableHLO_v0.14.0
// CHECK: func.func @f(%arg0: tensor<3xf32>) -> tensor<3xf32>
// CHECK: _stablehlo_version = "0.14.0"
// OPEN: func.func private @main(%arg0: tensor<?xf32>) -> tensor<?xf32>
// FIXED: func.func private @main(%arg0: tensor<3xf32>) -> tensor<3xf32>
func.func @f(%x: tensor<3xf32>) -> tensor<?xf32> {
  %0 = "tf.XlaCallModule"(%x) {Sout = [#tf_type.shape<?>], module = "", version = 9, _entry_function = @entry, _stablehlo_version = "0.14.0"} : (tensor<3xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func private @entry(%x: tensor<?xf32>) -> tensor<?xf32> attributes {_from_xla_call_module} {
  %0 = call @twice(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func private @twice(%x: tensor<?xf32>) -> tensor<?xf32> attributes {_from_xla_call_module} {
  %0 = stablehlo.add %x, %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}
