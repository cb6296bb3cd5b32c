// RUN: not trestle opt %s 2>&1 | FileCheck %s

// A name from a model cannot steer the terminal.
// CHECK: error: 'func.call' op '\x1b[2J' does not reference a valid function
func.func @main() {
  func.call @"\1B[2J"() : () -> ()
  return
}
