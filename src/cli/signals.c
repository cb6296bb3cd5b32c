#include "cli/signals.h"

#include <math.h>
#include <unistd.h>

#include "base/output.h"
#include "cli/commands.h"

static volatile sig_atomic_t is_interrupted;
static const FileLog *_Atomic mapped_files;
static struct sigaction earlier_actions[NSIG];

bool was_interrupted(void) { return is_interrupted; }

void blame_faults_on(const FileLog *files) { mapped_files = files; }

static _Noreturn void end_at_once(int status, const char *subject, const char *message) {
  const char *const parts[] = {"trestle: ", subject, message};
  output_abandon();
  for (int i = 0; i < COUNT_OF(parts); i++)
    if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
  _exit(status);
}

// The library looks for a reason to stop between its steps. This ends one step that goes on too
// long.
static void on_alarm(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED) {
  if (is_interrupted) end_at_once(EXIT_INTERRUPTED, "", "interrupted\n");
  end_at_once(EXIT_BAD_INPUT, "", "stopped at the limit of --timeout\n");
}

static void on_interrupt(int number UNUSED, siginfo_t *info UNUSED, void *context UNUSED) {
  is_interrupted = true;
  trestle_interrupt();
  alarm(1);
}

static void pass_on(int number, siginfo_t *info UNUSED, void *context UNUSED) {
  output_abandon();
  sigaction(number, &earlier_actions[number], NULL);
  raise(number);
}

// A mapped file that shrinks gives SIGBUS. One that is rewritten may undo any check made on it.
static void on_fault(int number, siginfo_t *info, void *context) {
  const char *changed = file_log_find_overwritten(mapped_files);
  if (changed) end_at_once(EXIT_BAD_INPUT, changed, CHANGED_IN_USE "\n");
  // A real fault comes again on return, with its address for a debugger or a sanitizer.
  if (info->si_code > 0)
    sigaction(number, &earlier_actions[number], NULL);
  else
    pass_on(number, info, context);
}

// A signal that the caller ignores, as nohup does, stays ignored.
static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
  sigaction(number, NULL, &earlier_actions[number]);
  if (earlier_actions[number].sa_handler == SIG_IGN && handler == pass_on) return;
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(number, &action, NULL);
}

void catch_signals(double timeout) {
  static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGABRT};
  for (int i = 0; i < COUNT_OF(faults); i++) handle(faults[i], on_fault);
  handle(SIGALRM, on_alarm);
  handle(SIGINT, on_interrupt);
  handle(SIGTERM, pass_on);
  handle(SIGHUP, pass_on);
  // A write past the limit on file sizes then fails as one to a full disk does.
  signal(SIGXFSZ, SIG_IGN);
  if (timeout) alarm((unsigned)fmin(timeout + 2, INT32_MAX));
}
