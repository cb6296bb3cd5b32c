// RUN: trestle opt %s -tfl-freeze-tables -tfl-drop-unused-assets | FileCheck %s

!table = tensor<!tf_type.resource>
!text = tensor<!tf_type.string>

module attributes {tf_saved_model.semantics} {
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  "tf_saved_model.asset"() {content = "ash\0Aelm\0A", filename = "assets/words", sym_name = "words"} : () -> ()

  // CHECK-LABEL: func @init()
  // CHECK-NOT: "by_number"
  // CHECK: %[[WORDS:.*]] = "tf.HashTableV2"() <{{.*}}shared_name = "by_word"
  // CHECK: %[[KEYS:.*]] = "tf.Const"() <{value = dense<["ash", "elm"]>
  // CHECK: %[[IDS:.*]] = "tf.Const"() <{value = dense<[0, 1]>
  // CHECK: "tf.LookupTableImportV2"(%[[WORDS]], %[[KEYS]], %[[IDS]])
  // CHECK: %[[CHANGING:.*]] = "tf.MutableHashTableV2"
  // CHECK: "tf.LookupTableImportV2"(%[[CHANGING]]
  func.func @init(%path: !text {tf_saved_model.bound_input = @words}) attributes {tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "init_op"} {
    %keys = "tf.Const"() {value = dense<[40, 7, 93]> : tensor<3xi64>} : () -> tensor<3xi64>
    %values = "tf.Const"() {value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> tensor<3xf32>
    %0 = "tf.HashTableV2"() {key_dtype = i64, value_dtype = f32, shared_name = "by_number"} : () -> !table
    "tf.LookupTableImportV2"(%0, %keys, %values) : (!table, tensor<3xi64>, tensor<3xf32>) -> ()
    %1 = "tf.HashTableV2"() {key_dtype = !tf_type.string, value_dtype = i64, shared_name = "by_word"} : () -> !table
    "tf.InitializeTableFromTextFileV2"(%1, %path) {key_index = -2, value_index = -1} : (!table, !text) -> ()
    %2 = "tf.MutableHashTableV2"() {key_dtype = i64, value_dtype = f32, shared_name = "changing"} : () -> !table
    "tf.LookupTableImportV2"(%2, %keys, %values) : (!table, tensor<3xi64>, tensor<3xf32>) -> ()
    return
  }

  // CHECK-LABEL: func @find
  // CHECK: %[[SORTED:.*]] = "exec.const"() {{.*}}dense<[7, 40, 93]>
  // CHECK: "exec.search_sorted"(%[[SORTED]], %arg0)
  // CHECK: dense<[2.000000e+00, 1.000000e+00, 3.000000e+00]>
  // CHECK: "tf.LookupTableInsertV2"
  func.func @find(%x: tensor<2xi64> {tf_saved_model.index_path = ["x"]}) -> (tensor<2xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["find"]} {
    %default = "tf.Const"() {value = dense<-1.0> : tensor<f32>} : () -> tensor<f32>
    %0 = "tf.HashTableV2"() {key_dtype = i64, value_dtype = f32, shared_name = "by_number"} : () -> !table
    %y = "tf.LookupTableFindV2"(%0, %x, %default) : (!table, tensor<2xi64>, tensor<f32>) -> tensor<2xf32>
    %1 = "tf.MutableHashTableV2"() {key_dtype = i64, value_dtype = f32, shared_name = "changing"} : () -> !table
    "tf.LookupTableInsertV2"(%1, %x, %y) : (!table, tensor<2xi64>, tensor<2xf32>) -> ()
    return %y : tensor<2xf32>
  }
}
