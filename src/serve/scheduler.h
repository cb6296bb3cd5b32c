// The queue of requests, and the workers that decode, run and encode them. A worker never waits for
// a client, or for a batch to fill.
#pragma once

#include "serve/exchange.h"

bool scheduler_start(void);
// Once no exchange is left.
void scheduler_stop(void);

// Refuses an exchange whose body has yet to be read, if the queue is full.
void scheduler_admit(Exchange *exchange);
// Takes an exchange whose body is complete, or that has been refused. It may finish it at once.
void scheduler_submit(Exchange *exchange);
// To be called often. It finishes the waiting exchanges that are past their deadline or whose
// client has gone, and cancels the running ones of the second kind.
void scheduler_sweep(void);
int scheduler_queue_length(void);
