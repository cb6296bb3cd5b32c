#include "serve/scheduler.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/system.h"
#include "kernels/threads.h"
#include "serve/batch.h"
#include "serve/catalog.h"
#include "serve/inference.h"

typedef struct {
  Exchange *first, *last;
} Queue;

// Decoded exchanges that wait to run together.
typedef struct WaitingBatch {
  Queue members;
  int64_t rows;
  double due; // 0 once it is full.
  struct WaitingBatch *next;
} WaitingBatch;

typedef struct {
  pthread_t thread;
  int index;
  Exchange *running; // May be NULL.
} Worker;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t has_work;
  Queue requests;
  atomic_int waiting;    // Requests, and members of batches.
  WaitingBatch *batches; // The oldest first.
  Worker workers[MAX_THREADS];
  bool is_ending;
} scheduler = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

int scheduler_queue_length(void) { return scheduler.waiting; }

static void queue_push(Queue *queue, Exchange *exchange) {
  exchange->next = NULL;
  *(queue->first ? &queue->last->next : &queue->first) = exchange;
  queue->last = exchange;
}

static Exchange *queue_pop(Queue *queue) {
  Exchange *exchange = queue->first;
  if (exchange) queue->first = exchange->next;
  return exchange;
}

void scheduler_admit(Exchange *exchange) {
  if ((int)exchange->method >= INFERENCE_METHODS) return;
  if (catalog.is_stopping) refuse(exchange, CODE_UNAVAILABLE, "the server is stopping");
  if (scheduler.waiting >= settings.max_queued_requests)
    refuse(exchange, CODE_UNAVAILABLE, "the queue is full (--max_queued_requests)");
}

void scheduler_submit(Exchange *exchange) {
  if ((int)exchange->method >= INFERENCE_METHODS) exchange_step(exchange, exchange->codec->decode);
  if (exchange->code || (int)exchange->method >= INFERENCE_METHODS) {
    exchange_finish(exchange);
    return;
  }
  exchange->queued_at = clock_seconds();
  pthread_mutex_lock(&scheduler.lock);
  bool has_room = scheduler.waiting < settings.max_queued_requests;
  if (has_room) queue_push(&scheduler.requests, exchange), scheduler.waiting++;
  pthread_mutex_unlock(&scheduler.lock);
  if (has_room) {
    pthread_cond_signal(&scheduler.has_work);
    return;
  }
  refuse(exchange, CODE_UNAVAILABLE, "the queue is full (--max_queued_requests)");
  exchange_finish(exchange);
}

// With the lock. False if it has refused the exchange.
static bool join_batch(Exchange *exchange, int64_t rows) {
  WaitingBatch **place = &scheduler.batches;
  int64_t ahead = 0;
  for (; *place; place = &(*place)->next) {
    const Exchange *member = (*place)->members.first;
    bool is_alike = can_join(member, exchange);
    if (is_alike && (*place)->rows + rows <= settings.max_batch_size) break;
    if (is_alike) (*place)->due = 0, ahead++;
  }
  if (!*place && ahead < settings.max_enqueued_batches && (*place = calloc(1, sizeof **place)))
    (*place)->due = clock_seconds() + (double)settings.batch_timeout_microseconds / 1e6;
  if (!*place)
    return refuse(exchange, CODE_UNAVAILABLE,
                  "the queue of batches is full (max_enqueued_batches)");
  queue_push(&(*place)->members, exchange);
  if (((*place)->rows += rows) == settings.max_batch_size) (*place)->due = 0;
  scheduler.waiting++;
  return true;
}

static void set_running(Worker *worker, Exchange *exchange) {
  pthread_mutex_lock(&scheduler.lock);
  worker->running = exchange;
  pthread_mutex_unlock(&scheduler.lock);
}

static void run_alone(Worker *worker, Exchange *exchange) {
  set_running(worker, exchange);
  bool has_run = !exchange->code && run_tasks(exchange, worker->index);
  set_running(worker, NULL);
  if (has_run) exchange_step(exchange, exchange->codec->encode);
  exchange_finish(exchange);
}

static void serve_request(Worker *worker, Exchange *exchange) {
  if (exchange->is_cancelled) refuse_for(exchange, TRESTLE_STOPPED);
  int64_t rows = exchange_step(exchange, exchange->codec->decode) && settings.batches
                     ? batchable_rows(exchange)
                     : 0;
  if (rows > settings.max_batch_size) {
    INVALID(exchange, "Task size %lld is larger than maximum input batch size %lld",
            (long long)rows, (long long)settings.max_batch_size);
  } else if (rows) {
    pthread_mutex_lock(&scheduler.lock);
    bool has_joined = join_batch(exchange, rows);
    pthread_mutex_unlock(&scheduler.lock);
    // Another may have to wait for its time, if this one goes on to other work.
    if (has_joined && settings.batch_timeout_microseconds) pthread_cond_signal(&scheduler.has_work);
    if (has_joined) return;
  }
  run_alone(worker, exchange);
}

// If the joined call fails, each runs alone, and so only the bad ones fail.
static void serve_batch(Worker *worker, Queue members) {
  bool has_run = members.first->next && run_joined(members.first, worker->index);
  for (Exchange *exchange; (exchange = queue_pop(&members));) {
    if (!has_run) {
      run_alone(worker, exchange);
      continue;
    }
    exchange_step(exchange, exchange->codec->encode);
    exchange_finish(exchange);
  }
}

static WaitingBatch **next_batch(void) {
  WaitingBatch **earliest = &scheduler.batches;
  for (WaitingBatch **place = earliest; *place; place = &(*place)->next)
    if ((*place)->due < (*earliest)->due) earliest = place;
  return earliest;
}

static Queue take_batch(WaitingBatch **place) {
  WaitingBatch *batch = *place;
  Queue members = batch->members;
  *place = batch->next;
  free(batch);
  for (const Exchange *member = members.first; member; member = member->next) scheduler.waiting--;
  return members;
}

// Work is taken in the order of its time. So the requests that were queued before a batch fell due
// are decoded first, and can join it.
static void *work(void *argument) {
  Worker *worker = argument;
  pthread_mutex_lock(&scheduler.lock);
  while (!scheduler.is_ending) {
    WaitingBatch **batch = next_batch();
    double due = *batch ? (*batch)->due : INFINITY,
           wait = *batch ? due - clock_seconds() : INFINITY;
    if (scheduler.requests.first && scheduler.requests.first->queued_at <= due) {
      Exchange *exchange = queue_pop(&scheduler.requests);
      scheduler.waiting--;
      pthread_mutex_unlock(&scheduler.lock);
      serve_request(worker, exchange);
      pthread_mutex_lock(&scheduler.lock);
    } else if (*batch && (wait <= 0 || catalog.is_stopping)) {
      Queue members = take_batch(batch);
      if (scheduler.batches) pthread_cond_signal(&scheduler.has_work);
      pthread_mutex_unlock(&scheduler.lock);
      serve_batch(worker, members);
      pthread_mutex_lock(&scheduler.lock);
    } else if (*batch) {
      struct timespec deadline = clock_deadline(fmin(wait, 0.1));
      pthread_cond_timedwait(&scheduler.has_work, &scheduler.lock, &deadline);
    } else {
      pthread_cond_wait(&scheduler.has_work, &scheduler.lock);
    }
  }
  pthread_mutex_unlock(&scheduler.lock);
  return NULL;
}

static void watch_client(Exchange *exchange) {
  struct pollfd watch = {exchange->socket, POLLRDHUP, 0};
  if (exchange->socket >= 0 && poll(&watch, 1, 0) > 0) exchange->is_cancelled = true;
}

static void move_hopeless(Queue *queue, Queue *hopeless) {
  Queue kept = {0};
  for (Exchange *exchange; (exchange = queue_pop(queue));) {
    watch_client(exchange);
    bool stays = !exchange->is_cancelled && clock_seconds() < exchange->deadline;
    queue_push(stays ? &kept : hopeless, exchange);
    scheduler.waiting -= !stays;
  }
  *queue = kept;
}

void scheduler_sweep(void) {
  Queue hopeless = {0};
  pthread_mutex_lock(&scheduler.lock);
  move_hopeless(&scheduler.requests, &hopeless);
  for (WaitingBatch **place = &scheduler.batches; *place;) {
    move_hopeless(&(*place)->members, &hopeless);
    if ((*place)->members.first)
      place = &(*place)->next;
    else
      take_batch(place);
  }
  for (int i = 0; i < settings.workers; i++)
    if (scheduler.workers[i].running) watch_client(scheduler.workers[i].running);
  pthread_mutex_unlock(&scheduler.lock);
  for (Exchange *exchange; (exchange = queue_pop(&hopeless));) {
    refuse_for(exchange, TRESTLE_STOPPED);
    exchange_finish(exchange);
  }
}

bool scheduler_start(void) {
  for (int i = 0; i < settings.workers; i++) {
    Worker *worker = &scheduler.workers[i];
    worker->index = i;
    if (start_thread(&worker->thread, work, worker)) return false;
  }
  return true;
}

void scheduler_stop(void) {
  pthread_mutex_lock(&scheduler.lock);
  scheduler.is_ending = true;
  pthread_cond_broadcast(&scheduler.has_work);
  pthread_mutex_unlock(&scheduler.lock);
  for (int i = 0; i < settings.workers; i++) pthread_join(scheduler.workers[i].thread, NULL);
}
