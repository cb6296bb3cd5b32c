// RUN: trestle opt %s -split-input-file -verify-diagnostics

// expected-error @+1 {{use of undeclared SSA value name}}
"tf.Op"(%x) : (i1) -> ()

// -----

// expected-error @+1 {{reference to an undefined block}}
cf.br ^nowhere

// -----

// expected-error @+1 {{custom op 'tf.Nothing' is unknown}}
tf.Nothing

// -----

// expected-error @+1 {{unregistered dialect}}
"other.op"() : () -> ()

// -----

// expected-error @+1 {{operation defines 1 results but was provided 2 to bind}}
%a, %b = "tf.Op"() : () -> i1

// -----

// expected-error @+1 {{expected 0 operand types but had 1}}
"tf.Op"() : (i1) -> ()

// -----

// expected-error @+1 {{duplicate key 'a'}}
"tf.Op"() {a, a} : () -> ()

// -----

// expected-error @+1 {{integer constant out of range}}
"tf.Op"() {a = 256 : i8} : () -> ()

// -----

// expected-error @+1 {{negative integer literal not valid}}
"tf.Op"() {a = -1 : ui8} : () -> ()

// -----

// expected-error @+1 {{does not match type}}
"tf.Op"() {a = dense<[1, 2]> : tensor<3xi8>} : () -> ()

// -----

// expected-error @+1 {{ranks are not consistent}}
"tf.Op"() {a = dense<[[1], 2]> : tensor<2x1xi8>} : () -> ()

// -----

// expected-error @+1 {{hex data size is invalid}}
"tf.Op"() {a = dense<"0x010203"> : tensor<2xi16>} : () -> ()

// -----

// expected-error @+1 {{expected string containing hex digits}}
"tf.Op"() {a = dense<"0x0G"> : tensor<1xi8>} : () -> ()

// -----

// expected-error @+1 {{more than the limit of 2^56 elements}}
"tf.Op"() {a = dense<1> : tensor<4294967296x4294967296xi8>} : () -> ()

// -----

// expected-error @+1 {{sparse index is not contained}}
"tf.Op"() {a = sparse<[[2]], [1]> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{'f80' is not supported}}
"tf.Op"() : () -> f80

// -----

// expected-error @+1 {{unknown tf_type type: strin}}
"tf.Op"() : () -> !tf_type.strin

// -----

// expected-error @+1 {{illegal scale}}
"tf.Op"() : () -> !quant.uniform<i8:f32, 0.0>

// -----

// expected-error @+1 {{undefined symbol alias id 'a'}}
"tf.Op"() {a = #a} : () -> ()

// -----

// expected-error @+1 {{location alias was never defined}}
"tf.Op"() : () -> () loc(#a)

// -----

// expected-note @+1 {{prior use here}}
%x = "tf.Op"() : () -> i1
// expected-error @+1 {{use of value '%x' expects different type than prior uses: 'i2' vs 'i1'}}
"tf.Op"(%x) : (i2) -> ()

// -----

// expected-note @+1 {{previously defined here}}
%x = "tf.Op"() : () -> i1
// expected-error @+1 {{redefinition of SSA value '%x'}}
%x = "tf.Op"() : () -> i1

// -----

func.func @operand_from_its_own_region(%a: tensor<f32>) {
  // expected-error @+1 {{value is defined inside the op that uses it}}
  tf_device.replicate([%a, %b] as %b: tensor<f32>) {n = 2 : i32} {
    tf_device.return
  }
  return
}

// -----

func.func @cycle_in_an_unreachable_block() {
  return
^unreachable:
  %0 = "tf.Identity"(%1) : (tensor<f32>) -> tensor<f32>
  // expected-error @+1 {{depends on its own result}}
  %1 = "tf.Identity"(%0) : (tensor<f32>) -> tensor<f32>
  return
}

// -----

// expected-error @+1 {{depends on its own result}}
%0 = "tf_device.cluster"() ({
  tf_device.return %0 : tensor<f32>
}) : () -> tensor<f32>

// -----

func.func @lists_of_one_length(%x: tensor<f32>) {
  // expected-error @+1 {{requires 'tensors' and 'tpu_tensors' to have the same length}}
  %0:2 = "tf.TPUAnnotateTensorsWithDynamicShape"(%x) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

// expected-error @+1 {{has a value of type 'tensor<0xi32>', which does not fit its result}}
%0 = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<i32>

// -----

func.func @body_returns_too_much(%x: tensor<f32>) {
  // expected-error @+1 {{has fewer results than its body returns}}
  "tf_device.cluster"() ({
    tf_device.return %x : tensor<f32>
  }) : () -> ()
  return
}
