// A model that asks for a race is refused.
// RUN: not trestle run %s --threads 2 2>&1 | FileCheck %s

!f = tensor<f32>

// CHECK: exec.streams
func.func @main(%x: !f) {
  "exec.streams"(%x, %x) {callees = [@write, @write]} : (!f, !f) -> ()
  return
}

func.func private @write(%x: !f) {
  %v = "exec.resource"() {name = "v"} : () -> tensor<!tf_type.resource>
  "exec.assign"(%v, %x) : (tensor<!tf_type.resource>, !f) -> ()
  return
}
