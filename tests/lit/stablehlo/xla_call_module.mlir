// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-xla-call-module-deserialization \
// RUN:   -tf-xla-call-module-to-call | FileCheck %s

// The module's `main` calls its `helper`, which calls the first of `function_list`.
// CHECK-LABEL: func.func @main(
// CHECK: %[[X:.*]] = "tf.Cast"(%arg0)
// CHECK: call @main_0(%[[X]])
// CHECK: func.func private @main_0
// CHECK: call @helper_0(
// CHECK: func.func private @helper_0
// CHECK: tf.backend_config = {called_func = @helper}
func.func @main(%x: tensor<?xf32>) -> tensor<2xf32> {
  %0 = "tf.XlaCallModule"(%x) {Sout = [#tf_type.shape<2>], version = 9, function_list = [@helper], module = "ML\EFR\0DStableHLO_v1.8.0\00\01\27\0515\0B\01\03\1F\03\03\23\03\03\27\03\03\2B\03\03\2F\03\7D\21\09\01\03\07\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\03\03\0B\01\03\0B\03\03\0B\03\03\0F\03\03\13\01\03\13\03\03\07\03\03\13\03\03\17\03\03\07\04\7F\05\01\10\01\07\04q\03\01\09\03P\01\01\07\04\27\03\05\0B\03\05\00\05F\01\03\03\03\03\01\07\04\01\03\03\03P\01\05\07\04\29\03\05\0B\03\05\00\09G\01\1F\07\03\03\03\01\07\04\01\03\03\00R\02\1D\0B\11\1F\15\11\11\0F\1B\25\29\11\0F\03\0Bmain\00\00helper\00private\00tf.call_tf_function\00tf.backend_config\00called_index\00module\00func_v1\00call_v1\00return_v1\00custom_call_v1\00builtin\00vhlo\00\081\09\0B\03\05\03\07\09\03\0B\0B\03\05\03\0D\0F\11\11\09\13\03\15\03\03\03\02_\1F\03\01\23\05\1D\01\1D\03\1D\05\1D\05\1D\07\0B\03\1D\09\05\01\05\0B\1D\0D\13\07\01\0D\03\19\1B\03\03\17\1D\09\29\03\09\01\11\03\03\03\03\1D"}
      : (tensor<?xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
func.func private @helper(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

// -----

// CHECK-LABEL: @platforms_and_tokens
// CHECK: %[[CPU:.*]] = stablehlo.constant dense<2> : tensor<i32>
// CHECK: %[[TOKEN:.*]] = stablehlo.create_token
// CHECK: %[[CALL:.*]]:2 = call @entry(%[[CPU]], %[[TOKEN]], %arg0)
// CHECK: return %[[CALL]]#1
func.func @platforms_and_tokens(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.XlaCallModule"(%x) {Sout = [#tf_type.shape<>], version = 9, module = "", _entry_function = @entry,
      platforms = ["TPU", "CUDA", "CPU"]} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
func.func private @entry(%platform: tensor<i32>, %token: !stablehlo.token, %x: tensor<f32>)
    -> (!stablehlo.token, tensor<f32>) {
  return %token, %x : !stablehlo.token, tensor<f32>
}

// -----

func.func @other_type(%x: tensor<i32>) {
  // expected-error @+1 {{differ in input #0, which cannot be both 'tensor<i32>' and 'tensor<f32>'}}
  "tf.XlaCallModule"(%x) {Sout = [], version = 9, module = "", _entry_function = @entry} : (tensor<i32>) -> ()
  return
}
func.func private @entry(%x: tensor<f32>) {
  return
}

// -----

func.func @damaged() {
  // expected-error @+1 {{holds a module that cannot be read: the MLIR bytecode is damaged}}
  "tf.XlaCallModule"() {Sout = [], version = 9, module = "ML\EFR\0D"} : () -> ()
  return
}
