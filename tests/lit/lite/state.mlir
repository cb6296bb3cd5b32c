// RUN: trestle opt %s -tfl-analyze-variables-pass -tfl-legalize-variables-tf -tfl-legalize-hashtables-tf \
// RUN:   -tfl-insert-call-once-op -tfl-raise-custom-ops -tfl-split-merged-operands | FileCheck %s

// CHECK: tfl._legalize_tfl_variables = true
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@setup]} : () -> ()

  // CHECK-LABEL: func.func @setup
  // CHECK-NOT: call_once
  // CHECK: "tfl.hashtable"() <{key_dtype = i64, table_id = [[ID:-?[0-9]+]] : i32
  // CHECK-NEXT: "tfl.hashtable_import"
  func.func @setup() attributes {tf_saved_model.exported_names = ["setup"]} {
    %keys = arith.constant dense<7> : tensor<1xi64>
    %words = arith.constant dense<"seven"> : tensor<1x!tf_type.string>
    %table = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string, shared_name = "words"} : () -> tensor<!tf_type.resource>
    "tf.LookupTableImportV2"(%table, %keys, %words) : (tensor<!tf_type.resource>, tensor<1xi64>, tensor<1x!tf_type.string>) -> ()
    return
  }

  // CHECK-LABEL: func.func @count
  // CHECK-NEXT: "tfl.call_once"() <{session_init_function = "setup"}>
  // CHECK-NEXT: "tfl.hashtable"{{.*}}table_id = [[ID]] : i32
  // CHECK-NEXT: "tfl.hashtable_size"
  // CHECK-NEXT: "tfl.custom_tf"
  // CHECK:      "tfl.var_handle"() <{container = "", shared_name = "total"}>
  // CHECK-NEXT: "tfl.assign_variable"
  func.func @count() attributes {tf_saved_model.exported_names = ["count"]} {
    %table = "tf.HashTableV2"() {key_dtype = i64, value_dtype = !tf_type.string, shared_name = "words"} : () -> tensor<!tf_type.resource>
    %size = "tf.LookupTableSizeV2"(%table) : (tensor<!tf_type.resource>) -> tensor<i64>
    %twice = "tf.Twice"(%size) : (tensor<i64>) -> tensor<i64>
    %total = "tf.VarHandleOp"() {shared_name = "total"} : () -> tensor<!tf_type.resource<tensor<i64>>>
    "tf.AssignVariableOp"(%total, %twice) : (tensor<!tf_type.resource<tensor<i64>>>, tensor<i64>) -> ()
    return
  }

  // The bias must not be updated along with the state.
  // CHECK-LABEL: func.func private @recur
  // CHECK-NEXT: %[[BIAS:.*]] = arith.constant
  // CHECK-NEXT: %[[STATE:.*]] = arith.constant
  // CHECK-NEXT: (%arg0, %arg1, %arg1, %[[BIAS]], %[[STATE]])
  func.func private @recur(%x: tensor<3x1x2xf32>, %w: tensor<2x2xf32>) {
    %zeros = arith.constant dense<0.0> : tensor<1x2xf32>
    %0 = "tfl.unidirectional_sequence_rnn"(%x, %w, %w, %zeros, %zeros) {fused_activation_function = "TANH", time_major = true} : (tensor<3x1x2xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<3x1x2xf32>
    return
  }
}
