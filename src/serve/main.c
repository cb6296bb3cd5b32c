// `trestle serve`. It is an executable of its own, so that nothing else needs the HTTP libraries.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "driver/job.h"
#include "serve/catalog.h"
#include "serve/log.h"
#include "serve/scheduler.h"
#include "serve/sockets.h"
#include "serve/versions.h"

static const struct timespec TICK = {0, 20000000};

static struct {
  int argc;
  char **argv;
  Arena *arena;
  bool serves;
  int status;
} process = {.status = 1};

static trestle_status read_command_line(void *argument UNUSED) {
  process.arena = arena_create(NULL);
  process.serves = read_settings(process.arena, process.argc, process.argv, &process.status);
  return TRESTLE_OK;
}

// As in TensorFlow Serving, a port opens once the models that are there have loaded.
static bool start(void) {
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0)
    files.rlim_cur = files.rlim_max, setrlimit(RLIMIT_NOFILE, &files);
  if (!versions_start() || !scheduler_start()) return false;
  int grpc = -1, local = -1, rest = -1;
  if ((settings.port && (grpc = listen_on_port(settings.host, (int)settings.port, "gRPC")) < 0) ||
      (settings.grpc_socket_path &&
       (local = listen_on_path(settings.grpc_socket_path, "gRPC")) < 0) ||
      (settings.rest_api_port &&
       (rest = listen_on_port(settings.host, (int)settings.rest_api_port, "REST")) < 0))
    return false;
  if ((rest < 0 || rest_start(rest)) && ((grpc < 0 && local < 0) || grpc_start(grpc, local)))
    return true;
  log_line("cannot start a thread");
  return false;
}

// Returns false on a signal.
static bool wait_a_tick(const sigset_t *signals) {
  scheduler_sweep();
  return sigtimedwait(signals, NULL, &TICK) < 0;
}

// A second signal, or the limit on a request's time, ends the wait.
static bool drain(const sigset_t *signals) {
  log_line("stopping, once the calls under way have finished");
  catalog.is_stopping = true;
  rest_quiesce();
  grpc_quiesce();
  double deadline = clock_seconds() + (double)settings.timeout_milliseconds / 1000 + 1;
  // The last replies may still be in the transports' buffers.
  for (int idle_ticks = 0; idle_ticks < 3; idle_ticks = exchanges_under_way() ? 0 : idle_ticks + 1)
    if (!wait_a_tick(signals) || clock_seconds() > deadline) return false;
  return true;
}

int main(int argc, char **argv) {
  process.argc = argc, process.argv = argv;
  setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
  if (job_call(read_command_line, NULL) != TRESTLE_OK) log_line("%s", trestle_error());
  if (!process.serves) return process.status;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  signal(SIGPIPE, SIG_IGN);
  if (!start()) _exit(1);
  while (wait_a_tick(&signals)) {
  }
  if (!drain(&signals)) {
    log_line("%d calls were cut off", exchanges_under_way());
    _exit(1);
  }
  rest_stop();
  grpc_stop();
  scheduler_stop();
  versions_stop();
  return 0;
}
