// RUN: trestle opt %s -symbol-dce | FileCheck %s --implicit-check-not=@ping --implicit-check-not=@spare

// CHECK: func @entry
func.func @entry() {
  "tf.Anything"() {targets = [{inner = @nested::@reached}, @helper]} : () -> ()
  return
}
// CHECK: func private @helper
func.func private @helper() {
  return
}
// Functions that only call each other are dead.
func.func private @ping() {
  call @ping_back() : () -> ()
  return
}
func.func private @ping_back() {
  call @ping() : () -> ()
  return
}
// CHECK: module @nested
module @nested {
  // CHECK: func private @reached
  func.func private @reached()
  func.func private @spare()
}
